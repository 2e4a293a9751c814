package kafka

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/collapse"
	"github.com/apdex-stream/apdex-stream/internal/store/coredb"
)

// keyCheck holds the sorting key of a table of the user's against the source's key, which Debezium
// puts in each record's key. Its zero value checks nothing.
type keyCheck struct {
	table  *collapse.Table
	script collapse.Script
	// seen holds the topics that have been judged, by their first change.
	seen map[string]bool
}

// newKeyCheck returns the check for a pipeline whose rows go to the table.
func newKeyCheck(p *host.Pipeline, table *collapse.Table) keyCheck {
	if len(p.Mappings()) > 0 { // The mapping makes the key.
		return keyCheck{}
	}
	return keyCheck{table: table, script: collapse.Script(p.Layout.Script), seen: map[string]bool{}}
}

// Check refuses records whose rows the table could not tell apart.
func (c keyCheck) Check(records []*kgo.Record) error {
	if c.table == nil {
		return nil
	}
	for _, r := range records {
		if c.seen[r.Topic] || len(r.Value) == 0 {
			continue
		}
		if err := c.table.Identifies(sourceOf(r), c.script); err != nil {
			return err
		}
		c.seen[r.Topic] = true
	}
	return nil
}

// sourceOf has no key unless the record's key is made of the row's columns.
func sourceOf(r *kgo.Record) collapse.Source {
	event := payloadOf(r.Value)
	row := payloadOf(event["after"])
	if row == nil {
		row = payloadOf(event["before"])
	}
	source := collapse.Source{Name: "the topic " + r.Topic, Columns: slices.Sorted(maps.Keys(row))}
	key := slices.DeleteFunc(slices.Sorted(maps.Keys(payloadOf(r.Key))), func(name string) bool { return row[name] == nil })
	if len(key) > 0 {
		source.Keys = [][]string{key}
	}
	return source
}

// payloadOf returns an object's fields, from inside Connect's schema or a registry's framing, or nil.
func payloadOf(text []byte) (fields map[string]json.RawMessage) {
	const framing = 5
	if len(text) > framing && bytes.HasPrefix(text, []byte{0}) {
		text = text[framing:]
	}
	if json.Unmarshal(text, &fields) != nil {
		return nil
	}
	if len(fields) == 2 && fields["schema"] != nil && fields["payload"] != nil {
		return payloadOf(fields["payload"])
	}
	return fields
}

// ownTable is the input's view of the table that the output's `table` names.
type ownTable struct {
	keyCheck
	// store stays open, or an embedded server would stop before the output has connected.
	store *coredb.Conn
}

func (o *ownTable) read(ctx context.Context, p *host.Pipeline) error {
	if p.Layout.Table == "" || o.table != nil {
		return nil
	}
	err := o.store.Do(ctx, func(ctx context.Context, db *clickhouse.DB) error {
		table, err := collapse.Inspect(ctx, db, p.Layout.Table)
		o.keyCheck = newKeyCheck(p, table)
		return err
	})
	if errors.Is(err, collapse.ErrUnsuitable) { // The output says what is wrong with it.
		return nil
	}
	return err
}
