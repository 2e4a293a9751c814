package standin

import (
	"slices"
	"strings"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/tests/standin/sqlval"
)

// mayRead reports whether the session may use an instance through CDC's functions.
func (s *session) mayRead(in instance) bool {
	source, ids := s.db.tableByID(in.source), s.identities(s.db)
	gate := in.role == "" || slices.Contains(ids, ownerRole) || slices.Contains(ids, s.db.principals[fold(in.role)].id)
	return gate && s.allowedOn(s.db, "SELECT", source.id, source.fullName())
}

// startLSN is NULL until capture has run for the first time.
func (db *Database) startLSN(in instance) any { return when(!db.maxLSN().IsZero(), in.start[:]) }

func minLSN(s *session, args []value) any {
	s.db.mustTable(timeMapping)
	if in, known := s.db.instanceNamed(args[0].Str); known && s.mayRead(in) {
		return s.db.startLSN(in)
	}
	return make([]byte, len(change.LSN{}))
}

func lsnToTime(s *session, args []value) (ended any) {
	s.db.mustTable(timeMapping).committed().scan(before(args[0]), after(args[0]), false, func(r *record) bool {
		ended = r.values[2]
		return false
	})
	return ended
}

// tableFunction compiles cdc.fn_cdc_get_all_changes_<instance>, the only one there is.
func (sc *scope) tableFunction(name objectName, args []expression) relation {
	s := sc.s
	suffix, matches := strings.CutPrefix(name.key(), "cdc.fn_cdc_get_all_changes_")
	in, known := s.db.instanceNamed(suffix)
	if !matches || !known {
		fail(208, "Invalid object name '%s'.", name)
	}
	changes := s.db.tableByID(in.id)
	s.reads = append(s.reads, changes.fullName().key())
	// The function leaves out __$end_lsn and __$command_id.
	end := serviceColumns + len(in.captured)
	columns := changes.resultColumns()
	return relation{slices.Concat(columns[:1], columns[2:end]), func(yield func([]value) bool) {
		from, to, withOld := args[0].eval(), args[1].eval(), fold(args[2].eval().Str) == "all update old"
		if !s.mayRead(in) || asLSN(from).Compare(in.start) < 0 || asLSN(to).Compare(s.db.maxLSN()) > 0 || sqlval.Compare(from, to) > 0 {
			fail(313, "An insufficient number of arguments were supplied for the procedure or function cdc.fn_cdc_get_all_changes_ ... .")
		}
		changes.committed().scan(before(from), after(to), true, func(r *record) bool {
			return r.values[3].Int == opBefore && !withOld || yield(slices.Concat(r.values[:1], r.values[2:end]))
		})
	}}
}

// addInstanceView registers a view that has some rows for each capture instance.
func addInstanceView(name, columns string, rowsOf func(db *Database, in instance) [][]any) {
	addView(name, columns, func(s *session) (rows [][]any, _ error) {
		for _, in := range s.db.instances {
			rows = append(rows, rowsOf(s.db, in)...)
		}
		return rows, nil
	})
}

func scanSessions(s *session) ([][]any, error) {
	s.requireDatabaseState()
	if !s.db.cdc || s.db.maxLSN().IsZero() {
		return nil, nil
	}
	// A running job scans all the time, even when the log has nothing new. Only a job that is
	// up to date has a scan with no transactions.
	job, at, top := s.db.job, s.server.now(), s.db.maxLSN()
	if job.stopped {
		at = job.lastScan
	}
	if at.IsZero() {
		return nil, nil
	}
	ended, phase := at, "Done"
	if job.scanning {
		ended, phase = time.Date(1900, 1, 1, 0, 0, 0, 0, at.Location()), "Second scan"
	}
	return [][]any{
		{0, at, at, 0, "Aggregate", len(job.errors), 0, top[:], at, 0, 1, len(job.errors)},
		{1, at, ended, 0, phase, len(job.errors), len(s.db.uncaptured), top[:], at, 0, 1, len(job.errors)},
	}, nil
}

func init() {
	addProperty("sys.fn_cdc_get_min_lsn", "binary(10)", minLSN)
	addProperty("sys.fn_cdc_map_lsn_to_time", "datetime", lsnToTime)
	addProperty("sys.fn_cdc_get_max_lsn", "binary(10)", func(s *session, _ []value) any {
		top := s.db.maxLSN()
		return when(!top.IsZero(), top[:])
	})
	addPure("sys.fn_cdc_increment_lsn", "binary(10)", func(a []value) any { return lsnValue(asLSN(a[0]).Next()) })

	addInstanceView("cdc.change_tables", `object_id int, version int, source_object_id int, capture_instance sysname,
		start_lsn binary(10), end_lsn binary(10), supports_net_changes bit, has_drop_pending bit, role_name sysname,
		index_name sysname, filegroup_name sysname, create_date datetime, partition_switch bit`,
		func(db *Database, in instance) [][]any {
			return [][]any{{in.id, 0, in.source, in.name, db.startLSN(in), nil, false, nil, when(in.role != "", in.role), when(in.index != "", in.index), nil, when(!db.blank, in.created), true}}
		})
	addInstanceView("cdc.captured_columns", "object_id int, column_name sysname, column_id int, column_type sysname, column_ordinal int, is_computed bit",
		func(db *Database, in instance) (rows [][]any) {
			for i, c := range in.captured {
				if c.Type.Base != sqlval.Timestamp {
					c.Type = db.tableByID(in.id).columns[serviceColumns+i].Type
				}
				rows = append(rows, []any{in.id, c.Name, c.id, c.Type.Name(), i + 1, c.computed != nil})
			}
			return rows
		})
	addInstanceView("cdc.index_columns", "object_id int, column_name sysname, index_ordinal tinyint, column_id int",
		func(_ *Database, in instance) (rows [][]any) {
			for i, c := range in.key {
				rows = append(rows, []any{in.id, c.Name, i + 1, c.id})
			}
			return rows
		})
	addView("cdc.ddl_history", "source_object_id int, object_id int, required_column_update bit, ddl_command nvarchar(max), ddl_lsn binary(10), ddl_time datetime",
		func(s *session) (rows [][]any, _ error) {
			for _, e := range s.db.ddlHistory {
				rows = append(rows, []any{e.source, e.changeTable, false, e.command, e.lsn[:], e.at})
			}
			return rows, nil
		})
	addView("sys.dm_cdc_log_scan_sessions", `session_id int, start_time datetime, end_time datetime, duration bigint,
		scan_phase nvarchar(200), error_count int, tran_count bigint, last_commit_cdc_lsn varbinary(10),
		last_commit_cdc_time datetime, latency int, empty_scan_count int, failed_sessions_count int`, scanSessions)
	addView("sys.dm_cdc_errors", "session_id int, phase_number int, entry_time datetime, error_number int, error_severity int, error_state int, error_message nvarchar(1024)",
		func(s *session) (rows [][]any, _ error) {
			s.requireDatabaseState()
			for _, e := range s.db.job.errors {
				rows = append(rows, []any{1, 7, e.at, e.number, 16, 1, s.wording(sqlval.Errorf(e.number, "The log scan failed."))})
			}
			return rows, nil
		})
}
