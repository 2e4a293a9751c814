package verify

import (
	"context"
	"embed"
	"fmt"
	"strings"
	"text/template"
	"time"

	ch "github.com/ClickHouse/clickhouse-go/v2"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

//go:embed sql/*.sql
var files embed.FS

// Names and values get into a statement only through these functions.
var statements = template.Must(template.New("").Funcs(template.FuncMap{
	"name": clickhouse.Quote,
	"text": clickhouse.Literal,
	"next": func(i int) int { return i + 1 },
	"names": func(columns []column) string {
		return list(columns, func(c column) string { return clickhouse.Quote(c.Name) })
	},
	"hashable": func(columns []column) string {
		return list(columns, func(c column) string {
			if c.nullable { // The hash of a NULL is NULL.
				return fmt.Sprintf("isNull(%[1]s), ifNull(toString(%[1]s), '')", clickhouse.Quote(c.Name))
			}
			return clickhouse.Quote(c.Name)
		})
	},
	"time": func(t time.Time) string {
		const latestMs = 1<<32*1000 - 1 // Beyond it, and below zero, toDate wraps around.
		return fmt.Sprintf("fromUnixTimestamp64Milli(toInt64(%d), 'UTC')", min(max(t.Add(time.Millisecond-1).UnixMilli(), 0), latestMs))
	},
}).ParseFS(files, "sql/*.sql"))

func list(columns []column, write func(column) string) string {
	items := make([]string, len(columns))
	for i, c := range columns {
		items[i] = write(c)
	}
	return strings.Join(items, ", ")
}

// arguments are what a statement needs beyond its table.
type arguments struct {
	*shape
	Pass    int
	Buckets string
	Limit   int

	Began       time.Time
	Version     string
	OnlyUnknown bool

	Replayed, Positions, Horizon string

	Plus, Minus, Lowest string
	SourceTime          time.Time
	KeepExtra           bool
}

// spillBytes is the memory above which ClickHouse groups and sorts on disk.
const spillBytes = 256 << 20

// prepare renders a statement, and gives it settings that leave most of the server to the stream.
func (t *table) prepare(ctx context.Context, name string, a arguments) (context.Context, string, error) {
	a.shape = &t.shape
	var text strings.Builder
	err := statements.ExecuteTemplate(&text, name+".sql", a)
	return ch.Context(ctx, ch.WithSettings(t.run.DB.Settings(clickhouse.Settings{
		"max_threads":                        2,
		"max_bytes_before_external_group_by": spillBytes,
		"max_bytes_before_external_sort":     spillBytes,
		"transform_null_in":                  1,
		"async_insert":                       0,
		"insert_deduplicate":                 0,
		"deduplicate_insert":                 "disable",
		"join_use_nulls":                     0,
		"final":                              0,
	}))), text.String(), err
}

func (t *table) exec(ctx context.Context, name string, a arguments) error {
	ctx, text, err := t.prepare(ctx, name, a)
	if err != nil {
		return err
	}
	return t.run.DB.Exec(ctx, text)
}

// rows scans each row of a query into dest, and then calls visit.
func (t *table) rows(ctx context.Context, name string, a arguments, visit func(), dest ...any) error {
	ctx, text, err := t.prepare(ctx, name, a)
	if err != nil {
		return err
	}
	return t.run.DB.Each(ctx, text, dest, visit)
}

func (t *table) row(ctx context.Context, name string, a arguments, dest ...any) error {
	return t.rows(ctx, name, a, func() {}, dest...)
}
