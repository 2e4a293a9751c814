package onec

import (
	"context"
	_ "embed"
	"fmt"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/schema"
)

var (
	//go:embed add_column.sql
	addColumnSQL string
	//go:embed has_column.sql
	hasColumnSQL string
)

// AddColumns adds the extra columns that a table lacks. They are nullable, since their value in
// the rows stored so far is unknown.
func AddColumns(ctx context.Context, db *clickhouse.DB, table string, columns []Column) error {
	for _, c := range columns {
		var found uint64
		err := db.QueryRow(ctx, hasColumnSQL, table, c.Name).Scan(&found)
		if err == nil && found == 0 {
			err = db.Exec(ctx, clickhouse.NewStatement(schema.Expand(db, addColumnSQL)).Fill(map[string]string{
				"table": clickhouse.Quote(table), "column": clickhouse.Quote(c.Name), "type": c.clickHouseType(),
			}))
		}
		if err != nil {
			return fmt.Errorf("add column %s to %s: %w", c.Name, table, err)
		}
	}
	return nil
}

func (c Column) clickHouseType() string {
	switch c.Kind {
	case Integer:
		return "Int64"
	case Decimal:
		return fmt.Sprintf("Decimal(38, %d)", c.Scale)
	case Boolean:
		return "Bool"
	case Reference:
		return "UUID"
	case Date:
		return "DateTime('UTC')"
	default:
		return "String"
	}
}
