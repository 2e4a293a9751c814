package collapse

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/rawjson"
)

const keysPerPage = 20_000

// scanning lets a query over a whole table spill to disk, and has it print keys as Add reads them.
var scanning = clickhouse.Settings{
	"max_bytes_before_external_group_by": 256 << 20, "max_bytes_before_external_sort": 256 << 20,
	"max_block_size": keysPerPage, "max_threads": 2, "send_timeout": 3600, "http_send_timeout": 3600,
	"date_time_output_format": "iso", "output_format_json_quote_denormals": 1,
}

// eachKey passes the keys of a query's rows to visit, in key order and in pages, as -1 rows of the
// given version. The having condition sees each key's rows.
func (t *Table) eachKey(ctx context.Context, source, having string, version change.Version, visit func(*Batch) error) (err error) {
	var parts []string
	opening := "{"
	for _, name := range t.KeyColumns() {
		label := string(rawjson.AppendString([]byte(opening), name)) + ":"
		parts, opening = append(parts, clickhouse.Literal(label), "ifNull(toJSONString(any("+clickhouse.Quote(name)+")), 'null')"), ","
	}
	query := t.render("keys", vars{"json": "concat(" + strings.Join(parts, ", ") + ", '}')", "source": source, "having": having})
	// Closing the rows would read them to their end.
	reading, stop := context.WithCancel(ctx)
	defer stop()
	rows, err := t.db.Query(t.with(reading, scanning), query)
	if err != nil {
		return fmt.Errorf("list keys of %s: %w", t.Name, err)
	}
	defer func() {
		stop()
		_ = rows.Close()
	}()
	page := t.NewBatch()
	for rows.Next() {
		var key string
		if err := rows.Scan(&key); err != nil {
			return err
		}
		if err := page.Add(Row{JSON: []byte(key), Sign: -1, Version: version}); err != nil {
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

// Sweep cancels each row of a domain that meets an SQL condition and has no logged change at or
// above a snapshot's position. It logs the deletes at that position, so a later change outranks
// them and a redelivered earlier one does not. It is safe to repeat, and beside the stream.
func (t *Table) Sweep(ctx context.Context, domain, condition string, snapshot change.Position) (removed uint64, err error) {
	if !snapshot.Snapshot {
		return 0, errors.New("a sweep needs the position of a snapshot")
	}
	version := snapshot.Version(-1)
	source := t.render("unseen", vars{"where": t.InDomain(domain) + " AND (" + condition + ")"})
	// A row that was logged and not yet settled counts too, or it would appear after the sweep.
	having := "max(_version) <= " + clickhouse.Literal(string(version)) + " AND (sum(_stored) != 0 OR argMax(_delta, _version) = 1)"
	err = t.eachKey(ctx, source, having, version, func(page *Batch) error {
		removed += uint64(page.Len())
		return t.Write(ctx, domain, page)
	})
	return removed, err
}
