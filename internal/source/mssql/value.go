package mssql

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"time"

	driver "github.com/microsoft/go-mssqldb"
)

// Kind groups the column types that the driver gives in one form.
type Kind int

// The kinds of columns.
const (
	Binary  Kind = iota // []byte; also rowversion and the CLR types
	Integer             // int64
	Bit                 // bool
	Float               // float64
	Decimal             // []byte of decimal text; also money
	Text                // string
	GUID                // []byte in wire order
	Time                // time.Time
	Variant             // any of these
)

// Kind returns the kind of the column's type.
func (c Column) Kind() Kind {
	switch c.Type {
	case "tinyint", "smallint", "int", "bigint":
		return Integer
	case "bit":
		return Bit
	case "real", "float":
		return Float
	case "decimal", "numeric", "money", "smallmoney":
		return Decimal
	case "char", "varchar", "nchar", "nvarchar", "text", "ntext", "xml", "json":
		return Text
	case "uniqueidentifier":
		return GUID
	case "date", "time", "datetime", "smalldatetime", "datetime2", "datetimeoffset":
		return Time
	case "sql_variant":
		return Variant
	default:
		return Binary
	}
}

// TimeLayout is the ISO 8601 form of a Time column, which SQL Server reads in any language.
func (c Column) TimeLayout() string {
	switch c.Type {
	case "date":
		return time.DateOnly
	case "time":
		return "15:04:05.9999999"
	case "datetimeoffset":
		return "2006-01-02T15:04:05.9999999Z07:00"
	default:
		return "2006-01-02T15:04:05.9999999"
	}
}

// GUIDText turns a uniqueidentifier's wire bytes into the text that SQL Server shows.
func GUIDText(wire []byte) (string, error) {
	var id driver.UniqueIdentifier
	err := id.Scan(wire)
	return id.String(), err
}

// Format returns a value as text from which a statement can compare with it exactly. It takes what
// the driver gives for the column, and a string as it is.
func (c Column) Format(value any) (string, error) {
	switch v := value.(type) {
	case string:
		return v, nil
	case int, int64, bool, float64:
		return fmt.Sprint(v), nil
	case time.Time:
		return v.Format(c.TimeLayout()), nil
	case []byte:
		switch c.Kind() {
		case Decimal:
			return string(v), nil
		case GUID:
			return GUIDText(v)
		default:
			return hex.EncodeToString(v), nil
		}
	}
	return "", fmt.Errorf("column %s: a %T cannot be compared with %s", c.Name, value, c.Type)
}

// operand returns the expression and the argument that give Format's text the column's own type.
// Any other type could turn a seek into a scan, or order values differently from the index.
func (c Column) operand(param, text string) (expr string, arg any, err error) {
	switch c.Kind() {
	case Binary:
		arg, err = hex.DecodeString(text)
		return param, arg, err
	case Integer:
		arg, err = strconv.ParseInt(text, 10, 64)
		return param, arg, err
	case Bit:
		arg, err = strconv.ParseBool(text)
		return param, arg, err
	case Float:
		arg, err = strconv.ParseFloat(text, 64)
		return param, arg, err
	case Variant:
		return "", nil, fmt.Errorf("column %s: rows cannot be read in the order of a sql_variant", c.Name)
	}
	target := c.Type
	switch c.Type {
	case "nchar", "nvarchar":
		return param, text, nil
	case "char", "varchar":
		target = "varchar(8000)"
		if c.Collation != "" && !strings.ContainsAny(c.Collation, " ;'[") {
			param = "CAST(" + param + " AS nvarchar(4000)) COLLATE " + c.Collation
		}
	case "decimal", "numeric":
		target = fmt.Sprintf("%s(%d,%d)", c.Type, c.Precision, c.Scale)
	case "time", "datetime2", "datetimeoffset":
		target = fmt.Sprintf("%s(%d)", c.Type, c.Scale)
	}
	return "CAST(" + param + " AS " + target + ")", text, nil
}
