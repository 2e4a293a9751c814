package collapse

import (
	"context"
	"errors"
	"fmt"
	"strings"

	ch "github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/ext"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/rawjson"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

const keysPerPage = 20_000

// printing has a query print values as Add reads them, and spill to disk if it is over a whole table.
var printing = clickhouse.Settings{
	"max_bytes_before_external_group_by": 256 << 20, "max_bytes_before_external_sort": 256 << 20,
	"max_block_size": keysPerPage, "max_threads": 2, "send_timeout": 3600, "http_send_timeout": 3600,
	"date_time_output_format": "iso", "output_format_json_quote_denormals": 1,
}

// keyQuery selects keys.
type keyQuery struct {
	// source gives rows with the key's columns. having and version are aggregates over each key's rows.
	source, having, version string
	tables                  []*ext.Table
}

// eachKey passes the selected keys to visit, in key order and in pages, as -1 rows.
func (t *Table) eachKey(ctx context.Context, q keyQuery, visit func(*Batch) error) (err error) {
	query := t.render("keys", vars{"json": asJSON(t.KeyColumns(), "any"), "source": q.source, "having": q.having, "version": q.version})
	// Closing the rows would read them to their end.
	reading, stop := context.WithCancel(ctx)
	defer stop()
	rows, err := t.db.Query(t.with(reading, printing, ch.WithExternalTable(q.tables...)), query)
	if err != nil {
		return fmt.Errorf("list keys of %s: %w", t.Name, err)
	}
	defer func() {
		stop()
		_ = rows.Close()
	}()
	page := t.NewBatch()
	for rows.Next() {
		var key, version string
		if err := rows.Scan(&key, &version); err != nil {
			return err
		}
		if err := page.Add(Row{JSON: []byte(key), Sign: -1, Version: change.Version(version)}); err != nil {
			return err
		}
		if page.Len() == keysPerPage {
			if err := visit(page); err != nil {
				return err
			}
			page = t.NewBatch()
		}
	}
	if err := rows.Err(); err != nil || page.Len() == 0 {
		return err
	}
	return visit(page)
}

// asJSON returns SQL that prints columns as a JSON object, each through a function.
func asJSON(columns []string, function string) string {
	var parts []string
	opening := "{"
	for _, name := range columns {
		label := string(rawjson.AppendString([]byte(opening), name)) + ":"
		parts = append(parts, clickhouse.Literal(label), "ifNull(toJSONString("+function+"("+clickhouse.Quote(name)+")), 'null')")
		opening = ","
	}
	return "concat(" + strings.Join(parts, ", ") + ", '}')"
}

// Sweep cancels each row of a domain that meets an SQL condition and has no logged change at or
// above a snapshot's position. It logs the deletes at that position, so a later change outranks
// them and a redelivered earlier one does not. It is safe to repeat, and beside the stream.
func (t *Table) Sweep(ctx context.Context, domain, condition string, snapshot change.Position) (removed uint64, err error) {
	return t.eachUnseen(ctx, domain, condition, snapshot, func(page *Batch) error { return t.Write(ctx, domain, page) })
}

// CancelReplaced cancels each row that meets an SQL condition and shares a source key with one that is
// later by a column. A row that a database has given outranks that. It is safe to repeat, and beside the stream.
func (t *Table) CancelReplaced(ctx context.Context, domain, condition, sourceKey, column string) error {
	source := t.render("replaced", vars{"where": t.InDomain(domain) + " AND (" + condition + ")", "source_key": sourceKey, "age": clickhouse.Quote(column)})
	replaced := keyQuery{source: source, having: "any(_replaced)", version: clickhouse.Literal(string(change.Replaced))}
	return t.eachKey(ctx, replaced, func(page *Batch) error { return t.Write(ctx, domain, page) })
}

// Unseen counts the rows that Sweep would cancel.
func (t *Table) Unseen(ctx context.Context, domain, condition string, snapshot change.Position) (uint64, error) {
	return t.eachUnseen(ctx, domain, condition, snapshot, func(*Batch) error { return nil })
}

func (t *Table) eachUnseen(ctx context.Context, domain, condition string, snapshot change.Position, visit func(*Batch) error) (rows uint64, err error) {
	if !snapshot.Snapshot {
		return 0, errors.New("a sweep needs the position of a snapshot")
	}
	version := clickhouse.Literal(string(snapshot.Version(-1)))
	exported := clickhouse.Literal(string(change.Exported))
	source := t.render("unseen", vars{"where": t.InDomain(domain) + " AND (" + condition + ")", "version": version, "exported": exported})
	// A row that was logged and not yet settled counts too, or it would appear after the sweep.
	having := "max(_version) <= " + version + " AND (sum(_stored) != 0 OR argMax(_delta, _version) = 1)"
	// An imported row that the source has never given is history, and has not vanished.
	having += " AND max(_version) != " + clickhouse.Literal(string(change.Lowest))
	// So is an exported row that is older than all which the source has given.
	oldest, err := t.oldestStreamed(ctx, domain)
	if err != nil {
		return 0, err
	}
	if oldest > 0 {
		having += fmt.Sprintf(" AND NOT (max(_version) = %s AND %s < toDateTime(%d))", exported, clickhouse.Quote(t.kept.Column), oldest)
	}
	err = t.eachKey(ctx, keyQuery{source: source, having: having, version: version}, func(page *Batch) error {
		rows += uint64(page.Len())
		return visit(page)
	})
	return rows, err
}

// oldestStreamed returns the age column of the oldest row that a database has given. It is zero unless the
// domain keeps history and has exported rows.
func (t *Table) oldestStreamed(ctx context.Context, domain string) (unix uint32, err error) {
	if t.kept.Age == 0 {
		return 0, nil
	}
	values := vars{
		"where": t.InDomain(domain), "age": clickhouse.Quote(t.kept.Column),
		"exported": clickhouse.Literal(string(change.Exported)), "replaced": clickhouse.Literal(string(change.Replaced)),
	}
	err = t.db.QueryRow(t.with(ctx, nil), t.render("oldest_streamed", values)).Scan(&unix)
	return unix, err
}
