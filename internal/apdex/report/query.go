package report

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	ch "github.com/ClickHouse/clickhouse-go/v2"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

const rowsPerPage = 5000

var formatClause = regexp.MustCompile(`(?i)\sFORMAT\s+(JSON|CSV|TSV|TabSep|Pretty|Vertical|Markdown|Values|Parquet|Native|RowBinary)\w*$`)

// outfileClause is for ClickHouse's own client. The server passes over it.
var outfileClause = regexp.MustCompile(`(?i)\sINTO\s+OUTFILE\s+'`)

// reading is how a query begins, after any comments. ClickHouse's read-only mode alone would allow BACKUP and KILL QUERY.
var reading = regexp.MustCompile(`^(?:[\s(]|(?:--|#).*\n|/\*(?:[^*]|\*+[^*/])*\*+/)*(?i:SELECT|WITH|FROM|SHOW|DESC|DESCRIBE|EXPLAIN|EXISTS)\b`)

// Query runs a user's own query, and passes its rows to show in pages.
func Query(ctx context.Context, db *clickhouse.DB, query string, show func(*Table) error) error {
	const codeReadOnly = 164
	query = strings.TrimRight(query, "; \t\r\n")
	if !reading.MatchString(query) {
		return errors.New("sql only reads: begin the query with SELECT, WITH, SHOW, DESCRIBE, EXPLAIN or EXISTS")
	}
	if outfileClause.MatchString(query) {
		return errors.New("redirect the output with > in place of INTO OUTFILE")
	}
	if clause := formatClause.FindString(query); clause != "" {
		return fmt.Errorf("use --format in place of %s", strings.TrimSpace(clause))
	}
	var level uint8
	if err := db.QueryRow(ctx, "SELECT toUInt8(getSetting('readonly'))").Scan(&level); err != nil {
		return err
	}
	// Closing the rows would read them to their end.
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// 2 would allow INSERT INTO FUNCTION. A user who is read-only already may not change it.
	if level == 0 {
		ctx = ch.Context(ctx, ch.WithSettings(ch.Settings{"readonly": 1}))
	}
	rows, err := db.Query(ctx, query)
	if clickhouse.Code(err) == codeReadOnly {
		return fmt.Errorf("sql only reads, and changes no data or setting: %w", err)
	} else if err != nil {
		return err
	}
	defer func() {
		stop()
		_ = rows.Close()
	}()
	page := &Table{}
	for _, name := range rows.Columns() {
		page.headings = append(page.headings, heading{name, name})
	}
	for rows.Next() {
		if len(page.rows) == rowsPerPage {
			page.more = true
			if err := show(page); err != nil {
				return err
			}
			page = &Table{headings: page.headings, continued: true}
		}
		var values []any
		for _, column := range rows.ColumnTypes() {
			values = append(values, reflect.New(column.ScanType()).Interface())
		}
		if err := rows.Scan(values...); err != nil {
			return err
		}
		cells := make([]cell, len(values))
		for i, column := range rows.ColumnTypes() {
			cells[i] = cellOf(reflect.ValueOf(values[i]), column.DatabaseTypeName())
		}
		page.rows = append(page.rows, cells)
	}
	if err := rows.Err(); err != nil {
		return err
	}
	return show(page)
}

var wideNumber = regexp.MustCompile(`^(\w+\()*(Decimal|U?Int\d)`)

func cellOf(v reflect.Value, declared string) cell {
	for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	if !v.IsValid() {
		return cell{short: "NULL"}
	}
	// Some of the driver's types have their methods on the pointer.
	pointer := reflect.New(v.Type())
	pointer.Elem().Set(v)
	switch value := pointer.Interface().(type) {
	case *time.Time:
		if !strings.Contains(declared, "DateTime") {
			return cell{kind: dated, text: value.Format(time.DateOnly), short: value.Format(time.DateOnly)}
		}
		return cell{kind: dated, text: value.Format(time.RFC3339Nano), short: value.Format("2006-01-02 15:04:05.999999999")}
	case *bool:
		return flag(*value)
	case *string:
		return text(*value)
	case fmt.Stringer:
		if wideNumber.MatchString(declared) {
			return cell{kind: numeric, text: value.String()}
		}
		return text(value.String())
	}
	switch {
	case v.CanFloat() && (math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0)):
		return cell{short: fmt.Sprint(v.Float())}
	case v.CanFloat():
		return cell{kind: numeric, text: strconv.FormatFloat(v.Float(), 'f', -1, v.Type().Bits())}
	case v.CanInt(), v.CanUint():
		return cell{kind: numeric, text: fmt.Sprint(v.Interface())}
	case v.Kind() == reflect.Slice:
		items := make([]string, v.Len())
		for i := range items {
			items[i] = string(cellOf(v.Index(i), declared).appendJSON(nil))
		}
		return cell{kind: nested, text: "[" + strings.Join(items, ",") + "]"}
	}
	encoded, err := json.Marshal(v.Interface())
	if err != nil {
		return text(fmt.Sprint(v.Interface()))
	}
	return cell{kind: nested, text: string(encoded)}
}
