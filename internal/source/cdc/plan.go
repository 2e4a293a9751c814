package cdc

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/source/feed"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
)

// planAll leaves each table either blocked, or with a cursor that one of its instances can serve.
func (r *reader) planAll(ctx context.Context, top change.LSN) error {
	run, count := r.progress.Run, len(r.progress.Tables)
	for _, t := range r.tables {
		var err error
		if t.blocked, err = r.plan(ctx, t, top); err != nil {
			return err
		}
	}
	if run == r.progress.Run && count == len(r.progress.Tables) {
		return nil
	}
	// Saved before any row goes out. Otherwise a crash would bring a second first snapshot, at a later
	// LSN, and the rows deleted between the two would stay for ever.
	return r.persist(ctx, r.ledger.advance(r.progress))
}

// plan compares a table with its checkpoint, and returns what it has to wait for, if anything.
func (r *reader) plan(ctx context.Context, t *table, top change.LSN) (blocked string, err error) {
	state, known := r.progress.Tables[t.key]
	t.isNew = t.isNew || !known
	blocked, err = r.usable(ctx, t, state, known)
	if blocked != "" || err != nil {
		return blocked, err
	}
	lost := ""
	if known {
		lost = t.loss(state, top)
	}
	added := slices.ContainsFunc(t.mapped, func(c string) bool { return !slices.Contains(state.Columns, strings.ToLower(c)) })
	expired := state.Snapshot.Unfinished() && state.Snapshot.Sweep && r.database.Now.Sub(state.Snapshot.Began) > maxSweepAge
	intact := known && lost == "" && !state.Resync && !expired && (!added || !r.config.Snapshot)
	scans := !intact && (known || r.config.Snapshot) || state.Snapshot.Phase == Reading
	switch {
	case lost != "" && r.config.StopOnGap && !state.Resync:
		return "", stopAtGap(lost)
	case scans && len(t.source.Order) == 0:
		// 1C builds a table's indexes last, when it restructures one or loads a .dt file.
		return fmt.Sprintf("%s has no primary key or unique index, which a snapshot needs: if 1C is not building one now, add one", t.source.Name), nil
	case intact:
		return "", nil
	case t.newest().Start.IsZero():
		t.unreadable = fmt.Errorf("capture of %s is enabled but has not begun: check that SQL Server Agent is running", t.source.Name)
		return t.unreadable.Error(), nil
	case !known && !r.config.Snapshot:
		first := t.instances[slices.IndexFunc(t.instances, func(i *changeTable) bool { return !i.Start.IsZero() && t.lacking(i.capture.Columns) == "" })]
		r.advance(t, Table{Source: t.source.Name.String(), ObjectID: t.source.ID, Cursor: mssql.Before(first.Start), Columns: lower(t.mapped)})
		return "", nil
	case state.Resync:
		r.log.Infof("%s: taking a new snapshot, after which the stored rows that it lacks are removed", t.name)
	case lost != "":
		r.status.Gap()
		r.log.Warnf("%s; taking a new snapshot, and then removing the rows that have vanished", lost)
	case expired:
		r.log.Warnf("%s: the snapshot of %s is too old to remove rows by; taking a new one", t.name, state.Snapshot.Began.Format("2006-01-02"))
	case known:
		r.log.Infof("%s: the pipeline maps a new column; taking a snapshot to fill it in", t.name)
	}
	return "", r.beginSnapshot(ctx, t, state, top, !known || lost != "", lost != "" || state.Resync)
}

// usable makes sure that the table and its newest capture instance have all the mapped columns.
func (r *reader) usable(ctx context.Context, t *table, state Table, known bool) (blocked string, err error) {
	if known && t.untracked && state.ObjectID != 0 {
		// The change table has a hole from now on, even if the server takes up the same instance again.
		state.ObjectID = 0
		if err := r.persist(ctx, r.advance(t, state)); err != nil {
			return "", err
		}
	}
	var problem, fix string
	switch {
	case t.unreadable != nil:
		return t.unreadable.Error(), nil
	case t.absent != nil:
		problem, fix = t.absent.Error(), "check its name in `tables`, and GRANT SELECT on it"
	case t.lacking(t.source.Columns) != "":
		return "", feed.Fatalf("%s has no column %s, which the pipeline maps; it has %s. Correct the pipeline file: nothing is skipped meanwhile",
			t.source.Name, t.lacking(t.source.Columns), t.source.ColumnNames())
	case len(t.instances) > 0 && t.lacking(t.newest().capture.Columns) == "":
		return "", nil
	default:
		problem, fix = t.uncaptured(state, r.database.CDCEnabled)
	}

	switch mayEnable := r.config.EnableCapture && t.absent == nil && !t.untracked && len(t.instances) < 2; {
	case known && r.config.StopOnGap && !state.Resync && len(t.instances) == 0:
		return "", stopAtGap(problem)
	case mayEnable:
		hindrance, err := query(ctx, r, mssql.Hindrance)
		if len(t.source.Order) == 0 && r.config.Snapshot {
			hindrance = "it has no unique index yet"
		}
		if err != nil || hindrance != "" {
			t.unreadable = fmt.Errorf("%s, and is left so for now: %s", problem, hindrance)
			return t.unreadable.Error(), err
		}
		err = r.enableCapture(ctx, t)
		if err == nil {
			r.database.CDCEnabled = true
			t.forget()
			t.unreadable = fmt.Errorf("%s; it has now been enabled", problem)
			return t.unreadable.Error(), nil
		}
		if mssql.Number(err) == 0 {
			return "", err
		}
		// Another pipeline may have been enabling it at the same moment, so only a refusal is final.
		if !known && mssql.Classify(err) == mssql.Denied {
			return "", feed.Fatal(err)
		}
		t.unreadable = fmt.Errorf("%s, and %w", problem, err)
		return t.unreadable.Error(), nil
	case !known && (t.absent != nil || len(t.source.Order) > 0): // A table with no index is still being made.
		return "", feed.Fatalf("%s: %s", problem, fix)
	}
	return problem + ": " + fix, nil
}

// uncaptured says why a table's changes cannot be had, and what to run.
func (t *table) uncaptured(state Table, databaseEnabled bool) (problem, fix string) {
	enable := fmt.Sprintf("EXEC sys.sp_cdc_enable_table @source_schema = %s, @source_name = %s, @role_name = NULL",
		mssql.Literal(t.source.Name.Schema), mssql.Literal(t.source.Name.Table))
	const orSetting = "; or set enable_capture: true"
	switch {
	case !databaseEnabled:
		return fmt.Sprintf("%s is not captured, since CDC is off for the database", t.source.Name),
			"have a sysadmin run enable.sql, or resume.sql after a pause; or run EXEC sys.sp_cdc_enable_db; " + enable + orSetting
	case t.untracked:
		return fmt.Sprintf("%s has a capture instance, but SQL Server does not track its changes (is_tracked_by_cdc is 0)", t.source.Name),
			"have a sysadmin run enable.sql again, which replaces the instance"
	case len(t.instances) == 0 && t.replacement(state) != "":
		return t.replacement(state) + ", and is not captured", "run " + enable + orSetting
	case len(t.instances) == 0:
		return fmt.Sprintf("%s is not captured", t.source.Name), "run " + enable + orSetting
	}
	newest := t.newest()
	problem = fmt.Sprintf("the capture instance %s lacks the column %s, which the pipeline maps", newest.Name, t.lacking(newest.capture.Columns))
	fix = "run " + enable + ", @capture_instance = " + mssql.Literal(newest.Name+"_2") + orSetting
	if len(t.instances) > 1 {
		fix = fmt.Sprintf("disable %s with sys.sp_cdc_disable_table, since a table has at most two, and then %s", t.instances[0].Name, fix)
	}
	return problem, fix
}

// loss says which changes after the checkpoint can no longer be read, or is empty when all can.
func (t *table) loss(state Table, top change.LSN) string {
	if replaced := t.replacement(state); replaced != "" {
		return replaced
	}
	instance, _ := t.instanceFor(state.Cursor, top)
	sameInstance := slices.ContainsFunc(t.instances, func(i *changeTable) bool { return i.Name == state.Instance })
	switch {
	case instance == nil && sameInstance:
		return fmt.Sprintf("changes of %s after %s were cleaned up before they were read, or capture was off for a time", t.name, state.Cursor.Commit)
	case instance == nil, state.ObjectID == 0:
		return fmt.Sprintf("changes of %s after %s are not in any of its capture instances", t.name, state.Cursor.Commit)
	case t.lacking(instance.capture.Columns) != "":
		return fmt.Sprintf("changes of %s after %s were captured without the column %s", t.name, state.Cursor.Commit, t.lacking(instance.capture.Columns))
	}
	return ""
}

// replacement says how the table differs from the one that was being read, or is empty.
func (t *table) replacement(state Table) string {
	switch {
	case state.ObjectID == 0 || state.ObjectID == t.source.ID:
		return ""
	case !strings.EqualFold(state.Source, t.source.Name.String()):
		return fmt.Sprintf("%s has moved to %s", state.Source, t.source.Name)
	}
	return fmt.Sprintf("%s was dropped and created again, as in a restructuring", t.source.Name)
}

func stopAtGap(what string) error {
	return feed.Fatalf("%s; on_gap is stop: set it to resync, or run `apdex-stream resync` with this pipeline's file, to take a new snapshot", what)
}

func lower(names []string) []string {
	lowered := make([]string, len(names))
	for i, name := range names {
		lowered[i] = strings.ToLower(name)
	}
	return lowered
}
