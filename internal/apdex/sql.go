package apdex

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// ErrNoTables means that no pipeline has stored anything in the database yet.
var ErrNoTables = errors.New("the database has no APDEX tables yet: run a pipeline first, or check the ClickHouse address")

// The range of time that the views can score. Times outside it stand for "no bound".
var (
	earliest = time.UnixMilli(1).UTC()
	latest   = time.Date(2106, time.January, 1, 0, 0, 0, 0, time.UTC)
)

//go:embed sql/*.sql
var files embed.FS

// A parameterized view takes constants only, so values are written into statements, always through
// these functions.
var statements = template.Must(template.New("").Funcs(template.FuncMap{
	"text": clickhouse.Literal,
	"list": listLiteral,
	"has":  slices.Contains[[]Key],
	"time": timeLiteral,
}).ParseFS(files, "sql/*.sql"))

// listLiteral writes a slice of strings or of integers.
func listLiteral(slice any) string {
	var items []string
	for _, item := range reflect.ValueOf(slice).Seq2() {
		if item.Kind() == reflect.String {
			items = append(items, clickhouse.Literal(item.String()))
		} else {
			items = append(items, fmt.Sprintf("%d", item.Interface()))
		}
	}
	return "[" + strings.Join(items, ", ") + "]"
}

// timeLiteral rounds up to the millisecond, which keeps both `>= t` and `< t` true to t.
func timeLiteral(t time.Time) string {
	switch {
	case t.Before(earliest):
		t = earliest
	case t.After(latest):
		t = latest
	}
	return fmt.Sprintf("fromUnixTimestamp64Milli(toInt64(%d), 'UTC')", t.Add(time.Millisecond-1).UnixMilli())
}

func render(name string, values any) (string, error) {
	var statement strings.Builder
	err := statements.ExecuteTemplate(&statement, name+".sql", values)
	return statement.String(), err
}

func exec(ctx context.Context, db *clickhouse.DB, name string, values any) error {
	statement, err := render(name, values)
	if err != nil {
		return err
	}
	return explain(db.Exec(ctx, statement))
}

// each runs a query and passes its rows to yield one at a time.
func each[Row any](ctx context.Context, db *clickhouse.DB, name string, values any, yield func(Row)) error {
	statement, err := render(name, values)
	if err != nil {
		return err
	}
	rows, err := db.Query(ctx, statement)
	if err != nil {
		return explain(err)
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var row Row
		if err := rows.ScanStruct(&row); err != nil {
			return err
		}
		yield(row)
	}
	return explain(rows.Err())
}

// all returns a query's rows, and never a nil slice, so that none is [] in JSON.
func all[Row any](ctx context.Context, db *clickhouse.DB, name string, values any) ([]Row, error) {
	rows := []Row{}
	err := each(ctx, db, name, values, func(row Row) { rows = append(rows, row) })
	return rows, err
}

func explain(err error) error {
	if clickhouse.Code(err) == clickhouse.CodeUnknownTable {
		return ErrNoTables
	}
	return err
}
