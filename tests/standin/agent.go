package standin

// agentJob is a job of SQL Server Agent. It runs only when sp_start_job asks, and then at once.
type agentJob struct {
	name            string
	enabled, placed bool
	steps           []agentStep
}

type agentStep struct{ database, command string }

// Pretend overrides what the server reports of itself or of every database, and changes nothing else.
// The name is a SERVERPROPERTY, Updateability, Agent's startup_type, or one of a few columns of sys.databases.
func (s *Server) Pretend(name string, reported any) {
	s.locked(func() {
		if s.pretended == nil {
			s.pretended = map[string]any{}
		}
		s.pretended[fold(name)] = reported
	})
}

func (s *Server) report(name string, actual any) any {
	if reported, ok := s.pretended[fold(name)]; ok {
		return reported
	}
	return actual
}

// addJobProcedure registers a procedure that works on an existing job.
func addJobProcedure(name, parameters string, run func(*session, *agentJob, arguments)) {
	addProcedure("msdb.dbo."+name, "job_name, "+parameters, func(s *session, args arguments) error {
		s.requireSysadmin()
		job := s.server.jobs[fold(args["job_name"].Str)]
		if job == nil {
			fail(14262, "The specified @job_name ('%s') does not exist.", args["job_name"].Str)
		}
		run(s, job, args)
		return nil
	})
}

func init() {
	addView("msdb.dbo.sysjobs", "job_id uniqueidentifier, name sysname, enabled tinyint", func(s *session) (rows [][]any, _ error) {
		for _, job := range s.server.jobs {
			rows = append(rows, []any{jobID(job.name), job.name, job.enabled})
		}
		return rows, nil
	})
	addView("msdb.dbo.sysjobsteps", "job_id uniqueidentifier, step_id int, command nvarchar(max)", func(s *session) (rows [][]any, _ error) {
		for _, job := range s.server.jobs {
			for i, step := range job.steps {
				rows = append(rows, []any{jobID(job.name), i + 1, step.command})
			}
		}
		return rows, nil
	})
	addProcedure("msdb.dbo.sp_add_job", "job_name, description, owner_login_name", func(s *session, args arguments) error {
		s.requireSysadmin()
		name := args["job_name"].Str
		if s.server.jobs[fold(name)] != nil {
			fail(14261, "The specified @name ('%s') already exists.", name)
		}
		if s.server.jobs == nil {
			s.server.jobs = map[string]*agentJob{}
		}
		s.server.jobs[fold(name)] = &agentJob{name: name, enabled: true}
		return nil
	})
	addJobProcedure("sp_add_jobstep", "step_name, subsystem, command, database_name", func(_ *session, job *agentJob, args arguments) {
		job.steps = append(job.steps, agentStep{args["database_name"].Str, args["command"].Str})
	})
	addJobProcedure("sp_add_jobschedule", "name, freq_type, freq_interval, freq_subday_type, freq_subday_interval", func(*session, *agentJob, arguments) {})
	addJobProcedure("sp_add_jobserver", "server_name", func(_ *session, job *agentJob, _ arguments) { job.placed = true })
	addJobProcedure("sp_update_job", "enabled", func(_ *session, job *agentJob, args arguments) { job.enabled = args["enabled"].Int == 1 })
	addJobProcedure("sp_delete_job", "", func(s *session, job *agentJob, _ arguments) { delete(s.server.jobs, fold(job.name)) })
	addJobProcedure("sp_start_job", "", func(s *session, job *agentJob, _ arguments) {
		if !job.placed {
			fail(14256, "Cannot start job '%s' because it does not have any job server defined.", job.name)
		}
		for _, step := range job.steps {
			s.executeSQL(s.database(objectName{database: step.database}), []argument{{variable: &variable{value: fromGo(step.command, longText)}}})
		}
	})
}
