package collapse

import (
	"context"
	"embed"
	"maps"
	"strings"
	"text/template"

	ch "github.com/ClickHouse/clickhouse-go/v2"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

//go:embed sql/*.sql
var files embed.FS

var statements = template.Must(template.New("").Option("missingkey=error").ParseFS(files, "sql/*.sql"))

// vars are the values of a statement's placeholders.
type vars = map[string]string

func render(name string, values vars) string {
	return clickhouse.Statement{Template: statements.Lookup(name + ".sql")}.Fill(values)
}

// render adds the placeholders that describe the table.
func (t *Table) render(name string, values vars) string {
	all := vars{
		"table": clickhouse.Quote(t.Name), "log": clickhouse.Quote(t.LogName), "sign": clickhouse.Quote(t.Sign),
		"versions": clickhouse.Quote(t.VersionsName), "source_key": t.SourceKey(),
		"columns": quoteAll(t.Columns()), "key_columns": quoteAll(t.KeyColumns()), "key": t.Key(),
	}
	maps.Copy(all, values)
	return render(name, all)
}

func quoteAll(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = clickhouse.Quote(name)
	}
	return strings.Join(quoted, ", ")
}

// exact overrides whatever in a server's defaults or a user's profile would make a write wrong.
var exact = clickhouse.Settings{
	// Insert, delete and the same insert again are three inserts, and each is done when it returns.
	"deduplicate_insert": "disable", "deduplicate_insert_select": "disable", "insert_deduplicate": 0, "async_insert": 0,
	// A settle is one block from one thread: a key's cancel and its new row stay in order, and appear together.
	"max_insert_threads": 1, "min_insert_block_size_rows": 1 << 30, "min_insert_block_size_bytes": 0, "max_insert_block_size": 1 << 30,
	"query_plan_remove_redundant_sorting": 0,
	// Batches overlap each other instead, which costs less than threads within one.
	"max_threads": 1,
	// These cost more to plan than they save.
	"optimize_use_projections": 0, "use_statistics": 0, "compile_expressions": 0,
	// Two cancels of a row that was stored twice must both be written.
	"optimize_on_insert": 0,
	// A batch may span any number of months.
	"max_partitions_per_insert_block": 0,
	// A second statement with the lock's id must wait, not cancel the holder.
	"replace_running_query": 0,
	// Statements see all rows, of this server, now.
	"final": 0, "use_query_cache": 0, "enable_parallel_replicas": 0, "limit": 0, "offset": 0,
	"read_overflow_mode": "throw", "set_overflow_mode": "throw", "group_by_overflow_mode": "throw",
	"sort_overflow_mode": "throw", "timeout_overflow_mode": "throw", "result_overflow_mode": "throw",
}

// with returns a context for a statement that runs with the exact settings and the given ones.
func (t *Table) with(ctx context.Context, more clickhouse.Settings, options ...ch.QueryOption) context.Context {
	settings := maps.Clone(exact)
	// NULL is a value of a key like any other. But an IN that allows for it uses no bloom filter.
	if settings["transform_null_in"] = 0; t.nullableKey {
		settings["transform_null_in"] = 1
	}
	maps.Copy(settings, more)
	return ch.Context(ctx, append(options, ch.WithSettings(t.db.Settings(settings)))...)
}
