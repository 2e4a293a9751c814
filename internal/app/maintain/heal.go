package maintain

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/app/config"
	"github.com/apdex-stream/apdex-stream/internal/app/pipelinefile"
	"github.com/apdex-stream/apdex-stream/internal/app/verify"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/collapse"
	"github.com/apdex-stream/apdex-stream/internal/store/doubt"
	"github.com/apdex-stream/apdex-stream/internal/store/schema"
)

// unhealed returns those of the lost parts that a file's pipeline has still to heal.
func unhealed(file *pipelinefile.File, parts []doubt.LostPart) []doubt.LostPart {
	return slices.DeleteFunc(slices.Clone(parts), func(p doubt.LostPart) bool {
		return p.Healed != 0 || p.Domain != file.Domain() && p.Domain != file.Layout().Table
	})
}

// Heal makes up for the parts that a pipeline's tables have lost: from the log, and then from the source
// unless the log is known to be whole. What neither can give back stays as a doubt. It returns what it
// did, and is safe to repeat and beside the stream.
func (p *Pipeline) Heal(ctx context.Context, v config.Verify) (outcome string, err error) {
	file := p.File
	if err := p.writer.Prepare(ctx); err != nil {
		return "", err
	}
	all, err := doubt.NoticeLostParts(ctx, p.DB)
	lost := unhealed(file, all)
	if err != nil || len(lost) == 0 {
		return "", err
	}
	h := healing{Pipeline: p, lost: lost, tables: doubt.TablesOf(lost), owner: cmp.Or(file.Domain(), lost[0].Domain)}
	whole, err := h.fromLog(ctx, all)
	if err != nil {
		return "", err
	}
	outcome = "healed from the log"
	if !whole {
		if outcome, err = h.fromSource(ctx, v); err != nil {
			return "", err
		}
	}
	if p.onec != nil {
		if err := apdex.RefillHistory(ctx, p.DB, file.Domain()); err != nil {
			return "", err
		}
	}
	for _, loss := range h.losses(whole) {
		if err := doubt.Raise(ctx, p.DB, loss); err != nil {
			return "", err
		}
		outcome += "; " + loss.Cause
	}
	return "lost parts of " + strings.Join(h.tables, ", ") + ": " + outcome, doubt.MarkHealed(ctx, p.DB, lost)
}

type healing struct {
	*Pipeline
	lost   []doubt.LostPart
	tables []string
	// owner is the name under which doubts are raised.
	owner string
}

func isHistory(table string) bool { return strings.HasSuffix(table, "_history") }

// fromLog settles again all that the logs hold, and reports whether they hold all that was lost.
func (h healing) fromLog(ctx context.Context, everLost []doubt.LostPart) (whole bool, _ error) {
	// A table is older than its first change, unless schema_migrations was itself lost and written anew.
	const young = `SELECT toBool(least(min(applied_at), (SELECT min(metadata_modification_time) FROM system.tables
		WHERE database = currentDatabase())) > now() - ?) FROM schema_migrations`
	if err := h.DB.QueryRow(ctx, young, int(collapse.LogRetention.Seconds())).Scan(&whole); err != nil {
		return false, err
	}
	_, replayable := h.source.(host.Replayer)
	keepsNoCheckpoint := h.source == nil || replayable
	for _, name := range h.tables {
		switch {
		case name == "domain_settings", name == "checkpoints" && keepsNoCheckpoint:
		case slices.Contains(schema.Objects(schema.Core), name), doubt.Settled(name) != name:
			whole = false
		case isHistory(name) && slices.Contains(schema.Objects(schema.Apdex), name):
			whole = whole && !lostLog(everLost, strings.TrimSuffix(name, "_history"))
		default:
			whole = whole && !lostLog(everLost, name)
			table, err := collapse.Open(ctx, h.DB, name)
			if err != nil {
				return false, err
			}
			if err := table.SettleSince(ctx, h.File.Domain(), time.Time{}); err != nil {
				return false, err
			}
		}
	}
	return whole, nil
}

func lostLog(parts []doubt.LostPart, table string) bool {
	return slices.ContainsFunc(parts, func(p doubt.LostPart) bool { return p.Table != table && doubt.Settled(p.Table) == table })
}

func (h healing) fromSource(ctx context.Context, v config.Verify) (string, error) {
	remaining := doubt.Doubt{
		Domain: h.owner, Kind: doubt.Damage,
		Cause: "damaged parts of " + strings.Join(h.tables, ", ") + " were lost, and the log may not hold all of their rows",
		Fix:   fmt.Sprintf("run `apdex-stream verify --repair --source DSN %s`, or restore a backup, or run `apdex-stream accept-loss %s`", h.File.Path, h.owner),
	}
	source := v.Sources[h.File.Domain()]
	tables, err := h.Pipeline.tables(ctx, source)
	if err != nil || tables == nil {
		return remaining.Cause, cmp.Or(err, doubt.Raise(ctx, h.DB, remaining))
	}
	_ = tables.Close() // Nothing was read.
	report, err := h.Verify(ctx, source, verify.Options{Repair: true, RowsPerSecond: v.RowsPerSecond, Wait: v.Wait})
	switch {
	case err != nil:
		return "", err
	case report.Outcome() == verify.Equal:
		return "healed from the source", nil
	}
	remaining.Cause = "damaged parts of " + strings.Join(h.tables, ", ") + " were lost, and a repair from the source ended with: " + report.Summary()
	remaining.Fix = fmt.Sprintf("`apdex-stream verify --repair %s` lists what differs", h.File.Path)
	return remaining.Cause, doubt.Raise(ctx, h.DB, remaining)
}

// losses returns the doubts about what only the store had.
func (h healing) losses(logIsWhole bool) (losses []doubt.Doubt) {
	add := func(kind, cause string) {
		losses = append(losses, doubt.Doubt{
			Domain: h.owner, Kind: kind, Lasting: true, Cause: cause + " may have been lost with a damaged part",
			Fix: "restore a backup, or run `apdex-stream accept-loss " + h.owner + "`",
		})
	}
	if h.onec == nil {
		return nil
	}
	if slices.Contains(h.tables, "domain_settings") || !logIsWhole && slices.ContainsFunc(h.tables, isHistory) {
		add("lost_targets", "earlier targets")
	}
	for _, part := range h.lost {
		month, err := time.Parse("200601", part.Partition)
		if err == nil && part.Table == "measurements" && !logIsWhole && h.KeepAge() > 0 && time.Since(month) > h.KeepAge() {
			add("lost_"+part.Partition, "measurements of "+month.Format("2006-01")+" that 1C has already cleaned up")
		}
	}
	slices.SortFunc(losses, func(a, b doubt.Doubt) int { return strings.Compare(a.Kind, b.Kind) })
	return slices.Compact(losses)
}

// SetAsideDamaged reads every part of the store against its checksums, and detaches those that fail. At
// its start ClickHouse checks only the sizes of files. A replica fetches a failed part by itself.
func SetAsideDamaged(ctx context.Context, db *clickhouse.DB, found func(table, part string)) error {
	var tables []struct {
		Name   string `ch:"name"`
		Engine string `ch:"engine"`
	}
	if err := db.Select(ctx, &tables, "SELECT name, engine FROM system.tables WHERE database = currentDatabase() AND endsWith(engine, 'MergeTree')"); err != nil {
		return err
	}
	for _, table := range tables {
		var parts []struct {
			Name    string `ch:"part_path"`
			Passed  uint8  `ch:"is_passed"`
			Message string `ch:"message"`
		}
		name := clickhouse.Quote(table.Name)
		if err := db.Select(ctx, &parts, "CHECK TABLE "+name+" SETTINGS check_query_single_value_result = 0"); err != nil {
			return fmt.Errorf("check %s: %w", table.Name, err)
		}
		for _, part := range parts {
			if part.Passed != 0 {
				continue
			}
			found(table.Name, part.Name)
			if strings.HasPrefix(table.Engine, "Replicated") {
				continue
			}
			if err := db.Exec(ctx, "ALTER TABLE "+name+" DETACH PART "+clickhouse.Literal(part.Name)); err != nil {
				return fmt.Errorf("set aside %s of %s: %w", part.Name, table.Name, err)
			}
		}
	}
	return nil
}
