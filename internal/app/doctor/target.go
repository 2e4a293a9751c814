package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/app/config/yamlfile"
	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/rawjson"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/collapse"
	"github.com/apdex-stream/apdex-stream/internal/store/schema"
	"github.com/apdex-stream/apdex-stream/plugins/onecapdex"
)

// target tries sample rows on the ClickHouse tables that they would go to.
type target struct {
	tables map[string]*collapse.Table
	// coming are the columns that the pipeline adds to its tables when it starts.
	coming []string
	// untried says why there are no tables, where that leaves a doubt.
	untried error
}

// reshapes reports whether the file's rows might not fit their table. Those that onec_apdex makes
// fit the product's tables.
func (p *Pipeline) reshapes() bool {
	return p.host.Layout.Collapses && (p.host.Layout.Table != "" || p.host.Layout.OwnSteps)
}

// Preview is Sample, with the rows tried on the pipeline's tables if they might not fit and ClickHouse can be reached.
func (p *Pipeline) Preview(ctx context.Context, n int) (Sample, error) {
	if !p.reshapes() {
		return p.Sample(ctx, n)
	}
	if dir, local := strings.CutPrefix(p.host.ClickHouse.String(), "local:"); local {
		if _, err := os.Stat(dir); err != nil {
			p.target.untried = fmt.Errorf("the folder %s has no ClickHouse yet", dir)
			return p.Sample(ctx, n)
		}
	}
	opening, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	store, err := clickhouse.Open(opening, p.host.ClickHouse)
	if err != nil {
		p.target.untried = err
		return p.Sample(ctx, n)
	}
	defer func() { _ = store.Close() }()
	p.findTables(ctx, store)
	return p.Sample(ctx, n)
}

func (p *Pipeline) findTables(ctx context.Context, store *clickhouse.DB) {
	p.store = store
	if !p.host.Layout.Collapses {
		return
	}
	tables, err := p.readTables(ctx, store)
	p.target.tables = tables
	if p.reshapes() {
		p.target.untried = err
	}
	mapping, _ := p.file.Processor(onecapdex.Name)
	for _, extra := range yamlfile.Items(yamlfile.Get(mapping.Config, "measurements", "extra")) {
		if name := yamlfile.Get(extra, "name"); name != nil {
			p.target.coming = append(p.target.coming, name.Value)
		}
	}
}

func (p *Pipeline) readTables(ctx context.Context, store *clickhouse.DB) (map[string]*collapse.Table, error) {
	if store == nil {
		return nil, errors.New("ClickHouse cannot be reached")
	}
	if p.host.Layout.Table == "" {
		if pending, err := schema.Pending(ctx, store, schema.Apdex); err != nil || len(pending) > 0 {
			return nil, cmp.Or(err, errors.New("the pipeline creates its tables when it starts"))
		}
	}
	tables := map[string]*collapse.Table{}
	for _, name := range p.tableNames() {
		table, err := collapse.Inspect(ctx, store, name)
		if err != nil {
			return nil, err
		}
		tables[name] = table
	}
	return tables, nil
}

func (p *Pipeline) tableNames() (names []string) {
	if table := p.host.Layout.Table; table != "" {
		return []string{table}
	}
	for _, mapping := range p.host.Mappings() {
		for _, route := range mapping.Routes {
			names = append(names, route.Table)
		}
	}
	return names
}

// try encodes a row as the output would.
func (t target) try(name string, row []byte, sign int, facts change.Facts) error {
	table := t.tables[name]
	if table == nil {
		return nil
	}
	known := table.Columns()
	if slices.ContainsFunc(t.coming, func(column string) bool { return !slices.Contains(known, column) }) {
		row = pick(row, func(field string) bool { return slices.Contains(known, field) || !slices.Contains(t.coming, field) })
	}
	return table.NewBatch().Add(collapse.Row{JSON: row, Sign: sign, Version: change.Lowest, Facts: facts})
}

// merged counts the rows that have the sorting key of an earlier one.
func (t target) merged(rows map[string][][]byte) (n int) {
	for name, table := range t.tables {
		key, seen := table.KeyColumns(), map[string]bool{}
		for _, row := range rows[name] {
			seen[string(pick(row, func(field string) bool { return slices.Contains(key, field) }))] = true
		}
		n += len(rows[name]) - len(seen)
	}
	return n
}

// pick returns an object with only some of its fields, and anything else as it is.
func pick(object []byte, keep func(field string) bool) []byte {
	var fields rawjson.Fields
	picked := []byte{'{'}
	for fields.Reset(object); fields.Next(); {
		if name := string(fields.Key()); keep(name) {
			if len(picked) > 1 {
				picked = append(picked, ',')
			}
			picked = append(append(rawjson.AppendString(picked, name), ':'), fields.Value()...)
		}
	}
	if fields.Err() != nil {
		return object
	}
	return append(picked, '}')
}
