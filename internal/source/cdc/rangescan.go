package cdc

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
)

// RangeScan reads a Scan's Range by seeks where other columns come before the range's in the index,
// as the operation does before the start in 1C's register. A filter would read the whole index. This
// takes each value of the leading columns in turn, and seeks to the range within it.
type RangeScan struct {
	*Scan
	// groups finds the next value of the leading columns. It has no Order if there are none to pass over.
	groups mssql.Page
	bounds []mssql.Condition
}

// BySeeks returns a scan of the same rows. s must not have been read from.
func BySeeks(s *Scan) *RangeScan {
	r := &RangeScan{Scan: s, bounds: s.page.Filter}
	at := slices.IndexFunc(s.page.Order, func(c mssql.KeyColumn) bool { return strings.EqualFold(c.Name, s.options.Range.Column) })
	if at <= 0 || len(r.bounds) == 0 {
		return r
	}
	r.groups = mssql.Page{Table: s.page.Table, Order: s.page.Order[:at], Limit: 1}
	for _, c := range r.groups.Order {
		r.groups.Columns = append(r.groups.Columns, c.Column)
	}
	s.page.Order, s.keyAt, s.done = s.page.Order[at:], s.keyAt[at:], true
	return r
}

// Next is Scan.Next. A chunk holds the rows of one group at most.
func (r *RangeScan) Next(ctx context.Context, q mssql.Querier) ([][]byte, error) {
	if r.groups.Order == nil {
		return r.Scan.Next(ctx, q)
	}
	for {
		if r.done {
			if err := r.nextGroup(ctx, q); err != nil {
				return nil, err
			}
		}
		events, err := r.Scan.Next(ctx, q)
		if len(events) > 0 || !r.done {
			return events, err
		}
	}
}

// nextGroup returns io.EOF after the last.
func (r *RangeScan) nextGroup(ctx context.Context, q mssql.Querier) error {
	var group mssql.Key
	_, err := r.groups.Read(ctx, q, func(values []any) (_ bool, err error) {
		group, err = mssql.KeyOf(r.groups.Order, values)
		return true, err
	})
	if err != nil {
		return err
	}
	if group == nil {
		return io.EOF
	}
	r.groups.After, r.page.After, r.page.Filter, r.done = group, nil, slices.Clone(r.bounds), false
	for i, value := range group {
		condition := mssql.Condition{Column: r.groups.Columns[i], Operator: "=", Value: value}
		if value == nil {
			condition.Operator = "IS NULL"
		}
		r.page.Filter = append(r.page.Filter, condition)
	}
	return nil
}
