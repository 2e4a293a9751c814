package discover

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
)

// filesPerQuery keeps a query far below SQL Server's limit of 2,100 parameters.
const filesPerQuery = 200

// Read finds the measurement tables in the connection's database. It only reads.
func Read(ctx context.Context, pool *sql.DB, choice Choice) (*Infobase, error) {
	base, db := &Infobase{}, serverOf(pool)
	if err := db.QueryRowContext(ctx, db.statement("database")).Scan(&base.Database); err != nil {
		return nil, fmt.Errorf("database name: %w", err)
	}
	tables, err := readTables(ctx, db)
	if err != nil {
		return nil, fmt.Errorf("list of tables: %w", err)
	}
	if len(tables) == 0 {
		return nil, fmt.Errorf("this login sees no 1C tables in the database %s: "+
			"name the infobase's database in the connection string%s", base.Database, db.toSee)
	}
	if err := base.readMetadata(ctx, db, tables); err != nil {
		return nil, err
	}
	if err := base.choose(tables, choice); err != nil {
		return nil, err
	}
	if base.YearOffset, err = readYearOffset(ctx, db); err != nil {
		return nil, err
	}
	return base, nil
}

func readTables(ctx context.Context, db server) ([]*table, error) {
	rows, err := db.QueryContext(ctx, db.statement("columns"))
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	var all []columnRow
	for rows.Next() {
		var r columnRow
		if err := rows.Scan(&r.schema, &r.table, &r.column, &r.typeName, &r.length, &r.precision, &r.scale); err != nil {
			return nil, err
		}
		all = append(all, r)
	}
	return groupTables(all), rows.Err()
}

// readMetadata gives the tables their UUIDs and names. Metadata that cannot be read is a note,
// since weaker evidence remains; a failing server is an error.
func (b *Infobase) readMetadata(ctx context.Context, db server, tables []*table) error {
	files, err := readFiles(ctx, db, db.statement("params"))
	if err != nil && !db.unreadable(err) {
		return fmt.Errorf("reading Params: %w", err)
	}
	var ids dbNames
	if err == nil {
		ids, err = parseDBNames(files["dbnames"])
	}
	if err != nil {
		b.Notes = append(b.Notes, fmt.Sprintf("DBNames in the table Params cannot be read (%v), so tables are known only by their columns.", err))
		return nil
	}
	var descriptors []any
	for _, t := range tables {
		// A tabular section is described in its catalog's file.
		if t.identify(ids); t.id != "" && t.kind != tabularSection {
			descriptors = append(descriptors, t.id)
		}
	}
	names, err := readNames(ctx, db, descriptors)
	if err != nil && db.unreadable(err) {
		b.Notes = append(b.Notes, fmt.Sprintf("The table Config cannot be read (%v), so tables are not known by name.", err))
	} else if err != nil {
		return fmt.Errorf("reading Config: %w", err)
	}
	for _, t := range tables {
		t.describe(names)
	}
	return nil
}

func readNames(ctx context.Context, db server, descriptors []any) (map[string]string, error) {
	names := map[string]string{}
	for chunk := range slices.Chunk(descriptors, filesPerQuery) {
		marks := make([]string, len(chunk))
		for i := range marks {
			marks[i] = fmt.Sprint(db.mark, i+1)
		}
		files, err := readFiles(ctx, db, fmt.Sprintf(db.statement("config"), strings.Join(marks, ", ")), chunk...)
		if err != nil {
			return nil, err
		}
		for _, blob := range files {
			// An object whose descriptor is unreadable just has no name.
			if root, err := parseFile(blob); err == nil {
				collectNames(root, names)
			}
		}
	}
	return names, nil
}

// readFiles joins the parts of each file, under its name in lower case.
func readFiles(ctx context.Context, db server, query string, args ...any) (map[string][]byte, error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	files := map[string][]byte{}
	for rows.Next() {
		var name string
		var part sql.RawBytes
		if err := rows.Scan(&name, &part); err != nil {
			return nil, err
		}
		name = strings.ToLower(name)
		files[name] = append(files[name], part...)
	}
	return files, rows.Err()
}

// readYearOffset takes a missing table for 0, as 1C does, but not a denied one.
func readYearOffset(ctx context.Context, db server) (int, error) {
	var offset int
	err := db.QueryRowContext(ctx, db.statement("year_offset")).Scan(&offset)
	switch {
	case err == nil:
		return offset, nil
	case errors.Is(err, sql.ErrNoRows), db.classify(err) == mssql.Missing:
		return 0, nil
	case db.classify(err) == mssql.Denied:
		return 0, errors.New("this login may not read the year offset: grant it SELECT on " + db.offsetTable)
	}
	return 0, fmt.Errorf("reading _YearOffset: %w", err)
}
