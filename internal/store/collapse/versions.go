package collapse

// The log expires, and with it the proof that a change is old. So the table of versions keeps for
// good the winning version of each key that was deleted, rewritten or read by a snapshot. A key
// whose newest logged change is below its kept version is stale, and a settle leaves it alone.
//
// A key that the stream inserted once and never touched again needs no entry: no older change of
// it has been seen. That is nearly every measurement, so the table stays small and off the usual path.

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	ch "github.com/ClickHouse/clickhouse-go/v2"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/columnar"
)

// versionsComment is set once the table has all that the log held when it was made.
const versionsComment = "The winning version of each key that was deleted, rewritten or read by a snapshot"

// prepareVersions creates the table of versions, and fills it from a log that is older than it.
func (t *Table) prepareVersions(ctx context.Context) error {
	versions, err := describe(ctx, t.db, t.VersionsName)
	switch {
	case err != nil:
		return err
	case len(versions.columns) == 0:
		if err := t.createVersions(ctx); err != nil {
			return err
		}
	case strings.Trim(versions.sortingKey, "()") != strings.Trim(t.Key(), "()"): // A key of one column keeps its brackets.
		return fmt.Errorf("%w %s: its key is (%s), and its versions are ordered by (%s); drop %s to have it made anew",
			ErrUnsuitable, t.Name, t.Key(), versions.sortingKey, t.VersionsName)
	case versions.comment == versionsComment:
		return nil
	}
	inPieces := clickhouse.Settings{"min_insert_block_size_rows": 500_000, "max_insert_block_size": 500_000}
	if err := t.db.Exec(t.with(ctx, inPieces), t.render("fill_versions", nil)); err != nil {
		return err
	}
	return t.db.Exec(ctx, "ALTER TABLE "+clickhouse.Quote(t.VersionsName)+" MODIFY COMMENT "+clickhouse.Literal(versionsComment))
}

// columnIndex finds an index on one column in a table's definition. system.data_skipping_indices would need a right of its own.
var columnIndex = regexp.MustCompile(`INDEX (\w+) (\w+) TYPE \w+(?:\([^)]*\))? GRANULARITY \d+`)

func (t *Table) createVersions(ctx context.Context) error {
	var definition string
	err := t.db.QueryRow(ctx, "SELECT create_table_query FROM system.tables WHERE database = currentDatabase() AND name = ?", t.Name).Scan(&definition)
	if err != nil {
		return err
	}
	// The table's own indexes on columns of the key spare a snapshot the same reads here.
	var indexes []string
	for _, index := range columnIndex.FindAllStringSubmatch(definition, -1) {
		if slices.Contains(t.KeyColumns(), index[2]) {
			indexes = append(indexes, index[0])
		}
	}
	return t.create(ctx, "create_versions", keyColumn, indexes...)
}

// keepVersions follows a settle. It keeps the newest logged version of each key that was not fresh,
// which may be another batch's, and the version of each fresh row of a snapshot.
func (t *Table) keepVersions(ctx context.Context, runs []*run, oldest change.Version) error {
	// Only the keys are sent.
	selected, tables, err := t.selection(runs, keyColumn)
	if err == nil && selected != "" {
		err = t.db.Exec(t.with(ctx, nil, ch.WithExternalTable(tables...)), t.render("keep_logged", vars{
			"selected": selected, "oldest": clickhouse.Literal(string(oldest)), "lowest": clickhouse.Literal(string(change.Lowest)),
		}))
	}
	for i := 0; i < len(runs) && err == nil; i++ {
		err = t.keepSnapshot(ctx, runs[i])
	}
	if err != nil {
		return fmt.Errorf("append to %s: %w", t.VersionsName, err)
	}
	return nil
}

func (t *Table) keepSnapshot(ctx context.Context, r *run) error {
	keep := make([]bool, r.rows)
	for n, at := range r.all() {
		keep[n] = r.isFresh(n) && at.snapshots[at.row]
	}
	if !slices.Contains(keep, true) {
		return nil
	}
	fields, names := r.fields(t, keyColumn)
	rows, err := columnar.External("_rows", r.rows, append(fields, r.versions(), columnar.Flags("_keep", keep)))
	if err != nil {
		return err
	}
	return t.db.Exec(t.with(ctx, nil, ch.WithExternalTable(rows)), t.render("keep_snapshot", vars{"given": quoteAll(names)}))
}

// anyVersions reports whether a version above the given one is kept near the fresh rows, or near the
// others. As a rule none is, and the settle is spared a read that costs as much to plan as the rest.
// It needs no lock: the log answers for a version that is kept only now.
func (t *Table) anyVersions(ctx context.Context, domain string, runs []*run, fresh bool, above change.Version) (found bool, err error) {
	where := t.InDomain(domain) + " AND _version > " + clickhouse.Literal(string(above)) + " AND " + t.bounds(runs, fresh)
	err = t.db.QueryRow(t.with(ctx, nil), t.render("any_versions", vars{"where": where})).Scan(&found)
	return found, err
}
