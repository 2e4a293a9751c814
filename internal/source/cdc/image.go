package cdc

import "github.com/apdex-stream/apdex-stream/internal/source/mssql"

// Imager returns the function that appends a row of these columns as an event has it.
func (f Format) Imager(columns []mssql.Column) func(dst []byte, values []any) ([]byte, error) {
	return newEncoder(f, "", mssql.Name{}, 0, columns).image
}
