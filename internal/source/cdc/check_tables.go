package cdc

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/source"
	"github.com/apdex-stream/apdex-stream/internal/source/cdc/dba"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/store/checkpoint"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// instances lists the capture instances, and reports whether it could.
func (s *serverCheck) instances(ctx context.Context) ([]mssql.Instance, bool) {
	if !s.database.CDCEnabled {
		s.Add(s.uncaptured(), "cdc", "change data capture is off for the database "+s.database.Name, s.script(dba.Enable)+"; after a pause, "+dba.Resume)
		return nil, false
	}
	for _, table := range []string{"change_tables", "captured_columns", "lsn_time_mapping"} {
		if !s.readable(ctx, mssql.Name{Schema: "cdc", Table: table}) {
			return nil, false
		}
	}
	instances, err := mssql.Instances(ctx, s.DB)
	if err != nil {
		s.Add(source.Problem, "cdc", err.Error(), s.script(dba.Enable))
		return nil, false
	}
	s.Pass("cdc", "on for the database %s", s.database.Name)
	return instances, true
}

// uncaptured is the level of missing capture.
func (s *serverCheck) uncaptured() source.Level {
	if s.EnablesCapture {
		return source.Warning
	}
	return source.Problem
}

// readable tries the read: rights that come from roles, groups and denials are hard to add up.
func (s *serverCheck) readable(ctx context.Context, name mssql.Name) bool {
	_, err := s.DB.ExecContext(ctx, fmt.Sprintf(statement("readable"), name.Quoted()))
	if err != nil {
		s.unreadable = true
		s.Add(source.Problem, "rights", fmt.Sprintf("cannot read %s: %v", name, err),
			fmt.Sprintf("grant the login SELECT on %s, or %s", name.Quoted(), s.script(dba.Enable)))
	}
	return err == nil
}

func (s *serverCheck) table(ctx context.Context, name mssql.Name, all []mssql.Instance, listed bool) {
	table, err := mssql.Resolve(ctx, s.DB, name)
	if errors.Is(err, mssql.ErrNoTable) {
		s.unreadable = true
		s.Add(source.Problem, "table", err.Error(), "`apdex-stream init` with a connection finds the right names; if this one is right, "+s.script(dba.Enable))
		return
	} else if err != nil {
		s.unknown("table", err, "VIEW DEFINITION")
		return
	}
	s.readable(ctx, table.Name)
	if len(table.Order) == 0 {
		s.unreadable = true
		s.Add(source.Problem, "table", table.Name.String()+" has no primary key or unique index, so a snapshot cannot page through it",
			"add one; for a table of 1C, reindex the infobase in the Designer (Administration, Verify and repair)")
	}
	if err := s.Needs.Check(table); err != nil {
		s.unreadable = true
		s.Add(source.Problem, "schema", err.Error(), "as above; the pipeline will not start until then")
	}
	wanted := s.Needs.With(s.Columns[name], table)
	if absent := lacking(table.Columns, wanted); len(absent) > 0 {
		s.Add(source.Problem, "columns", fmt.Sprintf("%s has no column %s", table.Name, strings.Join(absent, ", ")),
			"correct the pipeline file; the columns are "+table.ColumnNames())
		wanted = slices.DeleteFunc(slices.Clone(wanted), func(c string) bool { return slices.Contains(absent, c) })
	}
	if !listed {
		return
	}
	instances := mssql.InstancesOf(all, table)
	if mssql.Untracked(all, table) {
		s.Add(source.Problem, "table", table.Name.String()+" has a capture instance, but SQL Server does not track its changes (is_tracked_by_cdc is 0)", s.script(dba.Enable))
		return
	}
	if len(instances) == 0 {
		what := table.Name.String() + " is not captured"
		if !strings.EqualFold(table.Name.Table, name.Table) {
			what += "; an extension has moved the rows of " + name.Table + " there"
		}
		s.Add(s.uncaptured(), "table", what, s.script(dba.Enable))
		return
	}
	for _, instance := range instances {
		if !s.readable(ctx, instance.ChangeTable()) {
			return
		}
	}
	s.captured(ctx, table, instances[len(instances)-1], wanted)
}

func (s *serverCheck) captured(ctx context.Context, table mssql.Table, newest mssql.Instance, wanted []string) {
	capture, err := mssql.DescribeCapture(ctx, s.DB, table, newest)
	if err != nil {
		s.unknown("columns", err, "SELECT on the schema cdc")
		return
	}
	if absent := lacking(capture.Columns, wanted); len(absent) > 0 {
		s.Add(source.Problem, "columns", fmt.Sprintf("the capture instance %s does not record %s", newest.Name, strings.Join(absent, ", ")),
			fmt.Sprintf("add an instance, to which the pipeline moves by itself, then %s:\n"+
				"EXEC sys.sp_cdc_enable_table @source_schema = %s, @source_name = %s, @capture_instance = %s, @role_name = NULL, @supports_net_changes = 0;",
				s.script(dba.Enable), mssql.Literal(table.Name.Schema), mssql.Literal(table.Name.Table), mssql.Literal(newest.Name+"_2")))
		return
	}
	if !capture.HasCommandID {
		s.Add(source.Warning, "edition", newest.ChangeTable().String()+" has no column __$command_id, so some changes within a transaction come in the wrong order",
			"install the server's latest cumulative update (KB3030352)")
	}
	s.size(ctx, table, newest)
}

// size goes by the age of the oldest change, which tells a stopped clean-up from a busy table.
func (s *serverCheck) size(ctx context.Context, table mssql.Table, instance mssql.Instance) {
	rows, err := mssql.EstimateRows(ctx, s.DB, table)
	changes, changesErr := mssql.EstimateRows(ctx, s.DB, mssql.Table{ID: instance.ID})
	oldest, oldestErr := mssql.EntryFrom(ctx, s.DB, instance.Start)
	if err := errors.Join(err, changesErr, oldestErr); err != nil {
		s.unknown("change-table", err, "VIEW DEFINITION")
		return
	}
	s.Pass("table", "%s, %d rows, is captured by %s, which holds %d changes", table.Name, rows, instance.Name, changes)

	retention, err := mssql.Retention(ctx, s.DB)
	if err != nil || retention == 0 || changes == 0 || oldest.Time.IsZero() {
		return
	}
	// Clean-up runs daily, so a day over the retention is normal.
	if age := s.age(oldest.Time); age > retention+2*day {
		s.Add(source.Warning, "change-table", fmt.Sprintf("%s keeps growing: its %d changes go back %s, and the retention is %s",
			instance.ChangeTable(), changes, source.Span(age), source.Span(retention)),
			fmt.Sprintf("see the history of the Agent job cdc.%s_cleanup, and start it: EXEC sys.sp_cdc_start_job N'cleanup';", s.database.Name))
	}
}

func lacking(columns []mssql.Column, wanted []string) []string {
	return slices.DeleteFunc(slices.Clone(wanted), func(name string) bool {
		_, ok := mssql.Table{Columns: columns}.Column(name)
		return ok
	})
}

// CheckCheckpoint checks that a pipeline which has run before would be allowed to go on from this database.
func CheckCheckpoint(ctx context.Context, r *source.Report, db *mssql.DB, store *clickhouse.DB, config Config) {
	key := config.CheckpointKey
	saved, err := Load(ctx, store, key)
	run := saved.State.Run
	if err == nil {
		err = Inherit(ctx, store, config, &saved.State)
	}
	inherited := saved.State.Run != run
	if err == nil && len(saved.State.Tables) == 0 {
		return
	}
	var database mssql.Database
	if err == nil {
		database, err = mssql.ReadDatabase(ctx, db)
	}
	if err == nil {
		err = Recognize(ctx, db, database, saved.State.Progress)
	}
	switch {
	case errors.Is(err, ErrOtherDatabase), errors.Is(err, ErrRestored), errors.Is(err, checkpoint.ErrUnreadable):
		r.Add(source.Problem, "checkpoint", err.Error(), "as above; the pipeline will not start until then")
	case err != nil:
		r.Add(source.Skipped, "checkpoint", err.Error(), "mend the other findings, and run doctor again")
	case inherited:
		r.Pass("checkpoint", "the stored rows came from this database, and %s will take them over", key)
	case database.CDCEnabled && checkGap(ctx, r, db, saved.State.Tables):
	default:
		r.Pass("checkpoint", "%s belongs to this database; `apdex-stream status` shows its lag", key)
	}
}

// checkGap reports whether clean-up has removed changes that the pipeline has yet to read.
func checkGap(ctx context.Context, r *source.Report, db *mssql.DB, tables Tables) (found bool) {
	instances, _ := mssql.Instances(ctx, db) // a failure is a finding of the check cdc
	for _, instance := range instances {
		for _, table := range tables {
			if table.Instance == instance.Name && instance.Start.Compare(table.Cursor.Wanted()) > 0 {
				found = true
				r.Add(source.Warning, "checkpoint", "changes of "+table.Source+" were cleaned up before the pipeline read them",
					"start the pipeline with on_gap: resync, the default, and it takes a new snapshot; a longer retention prevents this")
			}
		}
	}
	return found
}
