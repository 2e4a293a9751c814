// Package infobase builds synthetic 1C infobases: tables, and the metadata that names them in
// Params, Config and _YearOffset.
package infobase

import (
	"bytes"
	"compress/flate"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/stdlib"
)

// Field is a dimension, a resource or an attribute.
type Field struct {
	Number      int
	UUID, Name  string
	EnglishName string
	Type        string
}

// Object is a register, a catalog or a tabular section.
type Object struct {
	// Kind is InfoRg, Reference or VT.
	Kind              string
	Number            int
	UUID              string
	Name, EnglishName string
	Fields            []Field
	Sections          []Object
}

// Base is an infobase.
type Base struct {
	Objects []Object
	English bool
	// YearOffset below zero leaves out the table _YearOffset.
	YearOffset int
}

// AddMetadata describes the tables that the workload has created. _YearOffset is one of those.
func AddMetadata(ctx context.Context, db *sql.DB) error {
	return Base{Objects: Standard().Objects, YearOffset: -1}.CreateMetadata(ctx, db)
}

// Column returns the field's name in SQL Server.
func (f Field) Column() string {
	if f.Type == "binary(16)" {
		return fmt.Sprintf("_Fld%dRRef", f.Number)
	}
	return fmt.Sprintf("_Fld%d", f.Number)
}

// Table returns the name of a register's or a catalog's table.
func (o Object) Table() string { return fmt.Sprintf("_%s%d", o.Kind, o.Number) }

// DDL returns the statements that create the object's tables, with a suffix such as X1 or NG.
func (o Object) DDL(suffix string) string {
	table := o.Table() + suffix
	if o.Kind == "InfoRg" {
		var key []string
		for _, f := range o.Fields[:min(4, len(o.Fields))] {
			key = append(key, f.Column())
		}
		return createTable(table, nil, o.Fields) +
			fmt.Sprintf("CREATE UNIQUE CLUSTERED INDEX %s_1 ON dbo.%s (%s);\n", table, table, strings.Join(key, ", "))
	}
	ddl := createTable(table, []string{"_IDRRef binary(16) NOT NULL PRIMARY KEY", "_Marked binary(1) NOT NULL", "_Description nvarchar(150) NOT NULL"}, o.Fields)
	for _, s := range o.Sections {
		name, owner := o.Table()+s.Table()+suffix, o.Table()+"_IDRRef"
		ddl += createTable(name, []string{owner + " binary(16) NOT NULL", "_KeyField binary(4) NOT NULL", fmt.Sprintf("_LineNo%d numeric(5,0) NOT NULL", s.Number+1)}, s.Fields) +
			fmt.Sprintf("CREATE UNIQUE CLUSTERED INDEX %s_SK ON dbo.%s (%s, _KeyField);\n", name, name, owner)
	}
	return ddl
}

func createTable(name string, columns []string, fields []Field) string {
	for _, f := range fields {
		columns = append(columns, f.Column()+" "+f.Type+" NOT NULL")
	}
	return fmt.Sprintf("CREATE TABLE dbo.%s (%s);\n", name, strings.Join(columns, ", "))
}

// CreateTables creates the objects' tables, empty.
func (b Base) CreateTables(ctx context.Context, db *sql.DB) error {
	for _, o := range b.Objects {
		if _, err := db.ExecContext(ctx, o.DDL("")); err != nil {
			return fmt.Errorf("%s: %w", o.Table(), err)
		}
	}
	return nil
}

// CreateMetadata creates and fills Params, Config and _YearOffset.
func (b Base) CreateMetadata(ctx context.Context, db *sql.DB) error {
	const columns = "(FileName nvarchar(128) NOT NULL, DataSize bigint NOT NULL, BinaryData varbinary(max) NOT NULL, PartNo int NOT NULL);\n"
	ddl := "CREATE TABLE dbo.Params " + columns + "CREATE TABLE dbo.Config " + columns
	if b.YearOffset >= 0 {
		ddl += fmt.Sprintf("CREATE TABLE dbo._YearOffset ([Offset] int NOT NULL);\nINSERT INTO dbo._YearOffset ([Offset]) VALUES (%d);", b.YearOffset)
	}
	if _, err := db.ExecContext(ctx, inDialect(db, ddl)); err != nil {
		return err
	}
	var entries []string
	for _, o := range b.Objects {
		entries = append(entries, o.entries()...)
		if err := PutFile(ctx, db, "Config", o.UUID, "{1,\r\n"+b.descriptor(o)+"}"); err != nil {
			return err
		}
	}
	return PutFile(ctx, db, "Params", "DBNames", fmt.Sprintf("{99999,\r\n{%d,\r\n%s\r\n}\r\n}", len(entries), strings.Join(entries, ",\r\n")))
}

func (o Object) entries() []string {
	entry := func(id, kind string, number int) string { return fmt.Sprintf("{%s,%q,%d}", id, kind, number) }
	// One UUID has entries of several kinds.
	entries := []string{entry(o.UUID, o.Kind, o.Number), entry(o.UUID, o.Kind+"ChngR", o.Number+50000)}
	for _, f := range o.Fields {
		entries = append(entries, entry(f.UUID, "Fld", f.Number), entry(f.UUID, "ByDims", f.Number+60000))
	}
	for _, s := range o.Sections {
		entries = append(entries, s.entries()...)
	}
	return entries
}

func (b Base) descriptor(o Object) string {
	header := func(id, name, english string) string {
		if b.English && english != "" {
			name = english
		}
		return fmt.Sprintf("{0,\r\n{1,\r\n{0,0,%s},\"%s\",\r\n{1,\"ru\",\"A \"\"synonym\"\", {%s}\"},\"\",0,0}\r\n}", id, name, name)
	}
	parts := []string{header(o.UUID, o.Name, o.EnglishName)}
	for _, f := range o.Fields {
		parts = append(parts, "{"+header(f.UUID, f.Name, f.EnglishName)+",0}")
	}
	for _, s := range o.Sections {
		parts = append(parts, b.descriptor(s))
	}
	return "{" + strings.Join(parts, ",\r\n") + "}"
}

// PutFile stores text in Params or Config, deflated, and in two parts of which the last goes in first.
func PutFile(ctx context.Context, db *sql.DB, table, name, text string) error {
	var blob bytes.Buffer
	deflate, err := flate.NewWriter(&blob, flate.BestSpeed)
	if err != nil {
		return err
	}
	_, err = deflate.Write([]byte("\ufeff" + text))
	if err := errors.Join(err, deflate.Close()); err != nil {
		return err
	}
	parts := slices.Collect(slices.Chunk(blob.Bytes(), blob.Len()/2+1))
	for number, part := range slices.Backward(parts) {
		insert := "INSERT INTO dbo." + table + " (FileName, DataSize, BinaryData, PartNo) VALUES (@p1, @p2, @p3, @p4);"
		if _, err := db.ExecContext(ctx, inDialect(db, insert), name, blob.Len(), part, number); err != nil {
			return fmt.Errorf("%s row %s: %w", table, name, err)
		}
	}
	return nil
}

// inDialect rewrites a statement about the metadata if the database is PostgreSQL.
func inDialect(db *sql.DB, statement string) string {
	if _, isPostgres := db.Driver().(*stdlib.Driver); !isPostgres {
		return statement
	}
	return strings.NewReplacer("dbo.", "", "nvarchar", "varchar", "varbinary(max)", "bytea", "[Offset]", "ofset", "@p", "$").Replace(statement)
}
