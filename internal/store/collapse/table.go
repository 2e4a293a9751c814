// Package collapse keeps a CollapsingMergeTree table equal to a stream of versioned changes.
//
// Inserting each change's sign is not enough: a change delivered twice, or a delete whose insert
// never came, leaves the table wrong for good. So changes are first appended to a log, where
// repeats are harmless, and then settled: for each key, one statement inserts the difference
// between the newest logged change and what the table holds. The invariant is that after a settle
// the table holds, net, exactly the newest logged row of each settled key, if that is a +1.
// versions.go says how that stays true once the log has expired.
package collapse

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/columnar"
)

// ErrUnsuitable marks a table that is missing, or that cannot be kept exact as it is defined.
var ErrUnsuitable = errors.New("cannot write to the table")

// Table is a CollapsingMergeTree table and its log, as they were defined when it was opened.
// It is safe for concurrent use.
type Table struct {
	// Name is the table's name, LogName and VersionsName those of its log and its versions, and Sign its sign column's.
	Name, LogName, VersionsName, Sign string

	db          *clickhouse.DB
	definition  definition
	key         []string // the sorting key's expressions
	columns     []column // all that a row may set, but the sign
	byName      map[string]int
	clocks      []int // the columns that are times and are themselves in the key
	beforeClock int   // how many of the key's expressions precede the first of those
	hasDomain   bool
	nullableKey bool
	kept        Kept
	shortcut    shortcut
	savedUnits  sync.Map // by column
}

type column struct {
	columnDefinition
	columnar.Type
	// bare is set for a column that is itself in the key, and not only within an expression.
	bare bool
}

type definition struct {
	engine, sortingKey, comment string
	columns                     []columnDefinition
}

type columnDefinition struct {
	Name        string `ch:"name"`
	Declared    string `ch:"type"`
	DefaultKind string `ch:"default_kind"`
	Default     string `ch:"default_expression"`
	Codec       string `ch:"compression_codec"`
	InKey       bool   `ch:"in_key"`
	InPartition bool   `ch:"in_partition"`
}

var collapsingEngine = regexp.MustCompile(`^(?:Replicated|Shared)?CollapsingMergeTree\((?:'[^']*', )*(.+?)\) (?:PARTITION|PRIMARY|ORDER) `)

// Open reads a table's definition. It creates the log and the versions if they are missing, and
// gives the log any column that the table has gained or changed.
func Open(ctx context.Context, db *clickhouse.DB, name string) (*Table, error) {
	return OpenKept(ctx, db, name, Kept{})
}

// OpenKept is Open for a writer whose old rows are kept.
func OpenKept(ctx context.Context, db *clickhouse.DB, name string, kept Kept) (*Table, error) {
	d, err := describe(ctx, db, name)
	if err != nil {
		return nil, err
	}
	t := &Table{Name: name, LogName: name + "_changes", VersionsName: name + "_versions", db: db, definition: d, byName: map[string]int{}, shortcut: shortcut{least: leastFresh}}
	if err := t.interpret(); err != nil {
		return nil, fmt.Errorf("%w %s.%s: %w", ErrUnsuitable, db.Database, name, err)
	}
	if err := db.QueryRow(ctx, t.render("nullable_key", nil)).Scan(&t.nullableKey); err != nil {
		return nil, fmt.Errorf("describe the key of %s: %w", name, err)
	}
	if err := t.prepareLog(ctx); err != nil {
		return nil, fmt.Errorf("prepare the log %s: %w", t.LogName, err)
	}
	if err := t.prepareVersions(ctx); err != nil {
		return nil, fmt.Errorf("prepare %s: %w", t.VersionsName, err)
	}
	t.keep(kept)
	return t, t.loadUnits(ctx)
}

// Refresh returns t if the table is still defined as it was, and opens it again otherwise.
func (t *Table) Refresh(ctx context.Context) (*Table, error) {
	d, err := describe(ctx, t.db, t.Name)
	if err != nil {
		return nil, err
	}
	if d.equal(t.definition) {
		return t, nil
	}
	return OpenKept(ctx, t.db, t.Name, t.kept)
}

func (d definition) equal(other definition) bool {
	return d.sortingKey == other.sortingKey && slices.Equal(d.columns, other.columns)
}

// Accepts reports whether a batch was encoded for the table as t defines it.
func (t *Table) Accepts(b *Batch) bool { return t.definition.equal(b.table.definition) }

// describe returns an empty definition for a table that does not exist.
func describe(ctx context.Context, db *clickhouse.DB, name string) (d definition, err error) {
	table := vars{"name": clickhouse.Literal(name)}
	err = db.QueryRow(ctx, render("engine", table)).Scan(&d.engine, &d.sortingKey, &d.comment)
	// Another process may create the table between the two queries.
	if err == nil && d.engine != "" {
		err = db.Select(ctx, &d.columns, render("columns", table))
	}
	if err != nil {
		return d, fmt.Errorf("describe %s: %w", name, err)
	}
	return d, nil
}

func (t *Table) interpret() error {
	d := t.definition
	engine := collapsingEngine.FindStringSubmatch(d.engine)
	switch {
	case len(d.columns) == 0:
		return errors.New("it does not exist, or this user may not see it; create it with ENGINE = CollapsingMergeTree(sign)")
	case engine == nil:
		return errors.New("its engine must be CollapsingMergeTree or ReplicatedCollapsingMergeTree")
	case d.sortingKey == "":
		return errors.New("it has no sorting key; ORDER BY the columns that identify a row")
	}
	t.Sign, t.key = columnar.Unquote(engine[1]), columnar.SplitList(d.sortingKey)
	t.beforeClock = len(t.key)
	for _, c := range d.columns {
		computed := c.DefaultKind != "" && c.DefaultKind != "DEFAULT"
		switch {
		case c.InPartition && !c.InKey:
			return fmt.Errorf("it is partitioned by %s, which is not in its sorting key, so a row and its cancel "+
				"may never meet; partition by columns of the key", c.Name)
		case c.InKey && c.Name == t.Sign:
			return fmt.Errorf("its sign column %s is in its sorting key; take it out", c.Name)
		case c.InKey && computed:
			return fmt.Errorf("its key column %s is %s; put the expression itself in ORDER BY", c.Name, c.DefaultKind)
		case slices.Contains(reserved, c.Name):
			return fmt.Errorf("the column name %s is reserved; rename it", c.Name)
		case computed || c.Name == t.Sign:
			continue
		}
		typ, err := columnar.ParseType(c.Declared)
		if err != nil {
			return fmt.Errorf("column %s: %w; make it a String, and derive the value in a MATERIALIZED column", c.Name, err)
		}
		at := slices.IndexFunc(t.key, func(part string) bool { return columnar.Unquote(part) == c.Name })
		if at >= 0 {
			if typ.Clock != nil {
				t.clocks, t.beforeClock = append(t.clocks, len(t.columns)), min(t.beforeClock, at)
			}
			t.hasDomain = t.hasDomain || c.Name == "domain"
		}
		t.byName[c.Name] = len(t.columns)
		t.columns = append(t.columns, column{c, typ, at >= 0})
	}
	return nil
}

// reserved are the names that the log and the statements add to a table's own.
var reserved = []string{
	"_version", "_source_time", "_arrived_at", "_delta", "_net", "_nth", "_copy", "_stored", "_fresh", "_logged", "_kept", "_rank",
}

// Columns returns the names of the columns that a row sets, without the sign.
func (t *Table) Columns() []string { return t.names(anyColumn) }

// KeyColumns returns the names of the columns that the sorting key is made from.
func (t *Table) KeyColumns() []string { return t.names(keyColumn) }

// Key returns the sorting key as a list of SQL expressions.
func (t *Table) Key() string { return strings.Join(t.key, ", ") }

func anyColumn(column) bool   { return true }
func keyColumn(c column) bool { return c.InKey }

func (t *Table) names(wanted func(column) bool) (names []string) {
	for _, c := range t.columns {
		if wanted(c) {
			names = append(names, c.Name)
		}
	}
	return names
}

// InDomain returns the SQL condition for a domain's rows. A table whose key has no domain column,
// and the empty domain, stand for the whole table.
func (t *Table) InDomain(domain string) string {
	if !t.hasDomain || domain == "" {
		return "1"
	}
	return "domain = " + clickhouse.Literal(domain)
}

// Check reports why Open would refuse a table. Unlike Open, it changes nothing.
func Check(ctx context.Context, db *clickhouse.DB, name string) (err error) {
	t := &Table{byName: map[string]int{}}
	if t.definition, err = describe(ctx, db, name); err != nil {
		return err
	}
	if err := t.interpret(); err != nil {
		return fmt.Errorf("%w %s.%s: %w", ErrUnsuitable, db.Database, name, err)
	}
	return nil
}
