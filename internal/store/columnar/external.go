package columnar

import (
	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2/ext"
	"github.com/ClickHouse/clickhouse-go/v2/lib/column"
)

// Field is a column as a statement sees it. Its name must need no quotes.
type Field struct {
	Name string
	Type Type
	// Parts are sent end to end.
	Parts []Column
}

// Flags returns a Bool field.
func Flags(name string, values []bool) Field {
	c := &fixed{data: make([]byte, len(values))}
	for i, set := range values {
		if set {
			c.data[i] = 1
		}
	}
	return Field{Name: name, Type: Type{Wire: "Bool"}, Parts: []Column{c}}
}

// External returns the fields, which hold at least one row, as a table to send with a statement.
func External(name string, rows int, fields []Field) (*ext.Table, error) {
	return ext.NewTable(name, func(table *ext.Table) error {
		block := table.Block()
		for _, field := range fields {
			block.Columns = append(block.Columns, sent{field: field, rows: rows})
		}
		return nil
	})
}

// sent is the part of the driver's column that sending uses.
type sent struct {
	column.Interface
	field Field
	rows  int
}

func (s sent) Name() string      { return s.field.Name }
func (s sent) Type() column.Type { return column.Type(s.field.Type.Wire) }
func (s sent) Rows() int         { return s.rows }

func (s sent) Encode(buffer *proto.Buffer) {
	buffer.Buf = s.field.Parts[0].encode(buffer.Buf, s.field.Parts)
}
