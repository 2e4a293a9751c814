package collapse

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/rawjson"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/columnar"
	"github.com/apdex-stream/apdex-stream/internal/store/coredb"
)

// unitNotes has, by column, the unit that its first integer time fixed.
func (t *Table) unitNotes() coredb.Notes[change.Unit] {
	return coredb.Notes[change.Unit]{Domain: t.Name, Kind: "unit"}
}

func (t *Table) loadUnits(ctx context.Context) error {
	units, err := t.unitNotes().All(ctx, t.db)
	for _, c := range t.columns {
		if unit := units[c.Name]; unit != "" && c.Counting != nil {
			c.Counting.Set(unit)
			t.savedUnits.Store(c.Name, unit)
		}
	}
	return err
}

// saveUnits stores the units that the batches went by, before any of their rows is.
func (t *Table) saveUnits(ctx context.Context, batches []*Batch) error {
	for _, b := range batches {
		for _, c := range b.table.columns {
			if c.Counting == nil || c.Counting.Unit() == "" {
				continue
			}
			unit := c.Counting.Unit()
			if saved, _ := t.savedUnits.Load(c.Name); saved == unit {
				continue
			}
			first, err := t.unitNotes().Fix(ctx, t.db, c.Name, unit)
			switch {
			case clickhouse.Code(err) == clickhouse.CodeUnknownTable: // Not a pipeline's database.
			case err != nil:
				return err
			case first != unit:
				return fmt.Errorf("column %s of %s was given %s, and another process has given it %s: start again", c.Name, t.Name, unit, first)
			}
			t.savedUnits.Store(c.Name, unit)
		}
	}
	return nil
}

// explained returns a value in a form that needs no facts, or says why it does not suit the column.
func (c *column) explained(v rawjson.Value, facts change.Facts) (rawjson.Value, error) {
	switch kind := v.Kind(); {
	case kind == rawjson.String && !strings.Contains(c.Declared, "String"):
		if unit, named := facts.Of(c.Name, v); named && unit == change.Bytes {
			return v, fmt.Errorf("is %s, in base64; make the column a String, or convert the value in a mutation", unit)
		}
	case c.Counting == nil:
	case kind == rawjson.Number:
		unit, named := facts.Of(c.Name, v)
		n, err := rawjson.Scaled(v, 0)
		if t, ok := unit.Time(n); ok && err == nil {
			return append(t.AppendFormat([]byte{'"'}, time.RFC3339Nano), '"'), nil
		}
		if named && unit == change.Span {
			return v, fmt.Errorf("is %s, and not a point in time; make the column an integer", unit)
		}
	case kind == rawjson.Array && !strings.Contains(c.Declared, "Tuple"):
		var items []json.RawMessage
		err := json.Unmarshal(v, &items)
		for i := 0; i < len(items) && err == nil; i++ {
			var item rawjson.Value
			item, err = c.explained(rawjson.Value(items[i]), facts)
			items[i] = json.RawMessage(item)
		}
		if err != nil {
			return v, err
		}
		return json.Marshal(items)
	}
	return v, nil
}

// appendValue appends a value by what its event says of it.
func (c *column) appendValue(to columnar.Column, v rawjson.Value, facts change.Facts) (err error) {
	if facts != nil {
		if v, err = c.explained(v, facts); err != nil {
			return err
		}
	}
	return to.Append(v)
}
