package poll

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/apdex-stream/apdex-stream/internal/source/feed"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
)

// mostPageRows keeps a statement under the 5,000 row locks at which SQL Server locks the whole table.
const mostPageRows = 2000

// table is a source table, and the order in which it is read.
type table struct {
	// listed is its name in the pipeline file, which events carry even when its X1 twin is read.
	listed mssql.Name
	mssql.Table
	origin feed.Origin
	// leadAt is the place among the columns of the one that leads the order, or -1 in the order of the key.
	leadAt int

	server *Server
	config *Config
	image  func(dst []byte, values []any) ([]byte, error)
}

// row is valid until the next page is read into its buffer.
type row struct {
	image []byte
	hash  uint64
	// written is the leading column, if that is a time.
	written time.Time
}

func describe(ctx context.Context, q mssql.Querier, s *Server, c *Config, database string, name mssql.Name) (*table, error) {
	described, err := s.resolve(ctx, q, name)
	if err != nil {
		return nil, err
	}
	if len(described.Order) == 0 {
		return nil, fmt.Errorf("%s has no unique index to be read by: %w", described.Name, errUnready)
	}
	for _, column := range c.Columns[feed.TableKey(name)] {
		if _, ok := described.Column(column); !ok {
			return nil, fmt.Errorf("%s has no column %s, only %s: %w", described.Name, column, described.ColumnNames(), errUnready)
		}
	}
	return &table{
		listed: name, Table: described, leadAt: -1, server: s, config: c, image: c.Format.Imager(described.Columns),
		origin: feed.Origin{Connector: s.connector, Server: c.Format.Server, Database: database, Schema: name.Schema, Table: name.Table},
	}, nil
}

// lead has the table read by a column and then its key, as 1C's index on that column is ordered.
func (t *table) lead(column mssql.Column) {
	rest := slices.DeleteFunc(slices.Clone(t.Order), func(c mssql.KeyColumn) bool { return c.Column == column })
	t.Order, t.leadAt = append([]mssql.KeyColumn{{Column: column}}, rest...), slices.Index(t.Columns, column)
}

// identity changes when the table is replaced by another.
func (t *table) identity() string { return fmt.Sprint(strings.ToLower(t.Name.String()), " ", t.ID) }

// cursor reads the rows that meet a filter, a page at a time. It holds nothing on the server in between.
type cursor struct {
	filter []mssql.Condition
	after  mssql.Key
	done   bool

	rows []row
	buf  []byte
}

// between returns the filter from <= column < to. A bound is nil, an int64 or a time.
func between(column mssql.Column, from, to any) (filter []mssql.Condition) {
	for i, bound := range []any{from, to} {
		if t, isTime := bound.(time.Time); bound != nil && (!isTime || !t.IsZero()) {
			text, _ := column.Format(bound) // It takes both types.
			filter = append(filter, mssql.Condition{Column: column, Operator: []string{">=", "<"}[i], Value: &text})
		}
	}
	return filter
}

func (t *table) written(from, to time.Time) []mssql.Condition {
	return between(t.Columns[t.leadAt], from, to)
}

// next returns up to limit rows. After an error it may be called again.
func (t *table) next(ctx context.Context, q mssql.Querier, c *cursor, limit int) ([]row, error) {
	ctx, cancel := context.WithTimeout(ctx, t.config.QueryTimeout)
	defer cancel()
	page := mssql.Page{
		Table: t.Name, Columns: t.Columns, Order: t.Order, After: c.after, Filter: c.filter, Limit: min(limit, t.config.PageRows, mostPageRows),
	}
	key, keyAt := make([]any, len(t.Order)), make([]int, len(t.Order))
	for i, column := range t.Order {
		keyAt[i] = slices.Index(t.Columns, column.Column)
	}
	c.rows, c.buf = c.rows[:0], c.buf[:0]
	last, err := t.server.page(ctx, q, page, func(values []any) (_ bool, err error) {
		for i, at := range keyAt {
			key[i] = values[at]
		}
		for i := 0; i < len(values) && t.config.Base64Text; i++ {
			if text, isText := values[i].(string); isText {
				values[i] = []byte(text)
			}
		}
		start := len(c.buf)
		if c.buf, err = t.image(c.buf, values); err != nil {
			return false, err
		}
		written, _ := key[0].(time.Time)
		c.rows = append(c.rows, row{c.buf[start:], xxhash.Sum64(c.buf[start:]), written.UTC()})
		return true, nil
	})
	if err == nil && len(c.rows) > 0 {
		c.after, err = mssql.KeyOf(t.Order, key)
	}
	c.done = last && err == nil
	return c.rows, err
}
