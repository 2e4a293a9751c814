// Package classic reads the history in a classic pipeline's ClickHouse table as the change events of
// the register that it was copied from, so that it can take the way of any other row.
package classic

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/onec"
	"github.com/apdex-stream/apdex-stream/internal/rawjson"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

var (
	//go:embed rows.sql
	rowsSQL string
	//go:embed table.sql
	tableSQL string
)

const batchRows = 5000

// Options say where the history is.
type Options struct {
	// Table is NAME or DATABASE.NAME.
	Table string
	// Map gives a column or an SQL expression for `sign`, `deleted`, `version` and the fields of onec_apdex's measurements.
	// A field that it lacks is looked for under its source column's name, and then its own.
	Map map[string]string
	// Where is an SQL condition for the domain's rows. With none, a table of several domains must name it.
	Where string
	// From and To bound the start times, unless they are zero.
	From, To time.Time
}

// Table is a classic table with its columns matched to a register's.
type Table struct {
	// Notes say where each field comes from.
	Notes []string

	db         *clickhouse.DB
	name       string
	register   string
	yearOffset int
	fields     []field
	// These are SQL.
	from, where            string
	sign, deleted, version string
}

// Census counts a classic table's keys by their net sign.
type Census struct {
	// Live keys have a net sign above zero, and Doubles are those of them above one.
	Live, Doubles uint64
	// Orphans are deletes that have no insert, and Marked the keys whose row is marked as deleted.
	Orphans, Marked uint64
}

// Open matches the table to the measurements of a mapping.
func Open(ctx context.Context, db *clickhouse.DB, mapping onec.Mapping, o Options) (*Table, error) {
	database, name, qualified := strings.Cut(o.Table, ".")
	if !qualified {
		database, name = db.Database, o.Table
	}
	var (
		engine           string
		columns, leading []string
	)
	err := db.QueryRow(ctx, tableSQL, database, name).Scan(&engine, &columns, &leading)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, fmt.Errorf("%s has no table %s.%s: give --table DATABASE.TABLE, and --classic-dsn if it is on another server", db.Address, database, name)
	} else if err != nil {
		return nil, err
	}
	register := mapping.Tables[0]
	t := &Table{
		db: db, name: clickhouse.Quote(database) + "." + clickhouse.Quote(name),
		register: register.Source, yearOffset: mapping.YearOffset, sign: "1", deleted: "0", version: "0",
	}
	t.from = t.name

	unused := maps.Clone(o.Map)
	find := func(field string, names ...string) string {
		delete(unused, field)
		if given, ok := o.Map[field]; ok {
			names = []string{given}
		}
		for _, name := range names {
			if i := slices.IndexFunc(columns, func(c string) bool { return strings.EqualFold(c, name) }); i >= 0 {
				return clickhouse.Quote(columns[i])
			}
		}
		return o.Map[field]
	}
	t.mark(engine, find)

	var problems []error
	known := []string{"sign", "deleted", "version"}
	for _, c := range register.Columns {
		if c.Source == "" {
			continue
		}
		f := field{Column: c, name: strings.TrimPrefix(c.Field, "measurements.")}
		if f.name == "extra" {
			f.name = c.Name
		}
		known = append(known, f.name)
		f.expression = find(f.name, c.Source, f.name)
		if err := t.add(ctx, f); err != nil {
			problems = append(problems, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(unused)) {
		problems = append(problems, fmt.Errorf("--map %s: the pipeline has no such field; it has %s", name, strings.Join(known, ", ")))
	}
	if len(problems) > 0 {
		return nil, errors.Join(append(problems, fmt.Errorf("the columns of %s are %s", o.Table, strings.Join(columns, ", ")))...)
	}
	if o.Where == "" {
		if o.Where, err = t.domainRows(ctx, columns, leading, mapping.Domain); err != nil {
			return nil, err
		}
	}
	t.where = "(" + o.Where + ") AND " + t.within(o.From, o.To)
	return t, nil
}

func (t *Table) add(ctx context.Context, f field) error {
	switch {
	case f.expression == "" && f.Key:
		return fmt.Errorf("no column is found for %[1]s: add --map %[1]s=COLUMN", f.name)
	case f.expression == "":
		f.expression = blank(f.Column)
		t.Notes = append(t.Notes, fmt.Sprintf("%s: no column is found, so it is %s", f.name, f.expression))
	default:
		t.Notes = append(t.Notes, f.name+": "+f.expression)
	}
	rows, err := t.db.Query(ctx, "SELECT "+f.expression+" FROM "+t.name+" LIMIT 0")
	if err != nil {
		return fmt.Errorf("--map %s: %w", f.name, err)
	}
	f.form = formOf(rows.ColumnTypes()[0].DatabaseTypeName())
	t.fields = append(t.fields, f)
	return rows.Close()
}

func (t *Table) within(from, to time.Time) string {
	conditions := []string{"true"}
	for _, f := range t.fields {
		if f.Kind != onec.Start || f.form == text {
			continue
		}
		if !from.IsZero() {
			conditions = append(conditions, fmt.Sprintf("%s >= %d", f.raw(), onec.StartValue(from)))
		}
		if !to.IsZero() {
			conditions = append(conditions, fmt.Sprintf("%s <= %d", f.raw(), onec.StartValue(to)))
		}
	}
	return strings.Join(conditions, " AND ")
}

// Read passes each live key's row to visit once, as a snapshot event.
func (t *Table) Read(ctx context.Context, visit func(events [][]byte) error) (census Census, err error) {
	var key, values []string
	for _, f := range t.fields {
		if f.Key {
			key = append(key, f.expression)
		}
		values = append(values, "CAST("+f.raw()+", 'Nullable(String)')")
	}
	rows, err := t.db.Query(ctx, clickhouse.NewStatement(rowsSQL).Fill(map[string]string{
		"key": strings.Join(key, ", "), "values": strings.Join(values, ", "),
		"sign": t.sign, "deleted": t.deleted, "version": t.version, "table": t.from, "where": t.where,
	}))
	if err != nil {
		return census, err
	}
	defer func() { _ = rows.Close() }()

	var events [][]byte
	for rows.Next() {
		var (
			net    int64
			row    []*string
			marked bool
		)
		if err := rows.Scan(&net, &row, &marked); err != nil {
			return census, err
		}
		if net > 0 && marked {
			census.Marked++
			continue
		}
		if net < 0 {
			census.Orphans++
		}
		if net > 1 {
			census.Doubles++
		}
		if net > 0 {
			census.Live++
			events = append(events, t.event(row))
		}
		if len(events) == batchRows {
			if err := visit(events); err != nil {
				return census, err
			}
			events = nil
		}
	}
	if err := rows.Err(); err != nil || len(events) == 0 {
		return census, err
	}
	return census, visit(events)
}

func (t *Table) event(row []*string) []byte {
	event := append(make([]byte, 0, 512), `{"before":null,"after":`...)
	opening := byte('{')
	for i, f := range t.fields {
		event = append(rawjson.AppendString(append(event, opening), f.Source), ':')
		event, opening = f.appendValue(event, row[i], t.yearOffset), ','
	}
	event = rawjson.AppendString(append(event, `},"source":{"connector":"sqlserver","table":`...), t.register)
	return append(event, `,"snapshot":"true","commit_lsn":"00000000:00000000:0000"},"op":"r"}`...)
}
