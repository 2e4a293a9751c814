package standin

import (
	"slices"

	"github.com/apdex-stream/apdex-stream/tests/standin/sqlval"
)

// addTableView registers a view that has some rows for each table that the session can see.
func addTableView(name, columns string, rowsOf func(s *session, t *table) [][]any) {
	addView(name, columns, func(s *session) (rows [][]any, _ error) {
		for _, t := range s.visibleTables() {
			rows = append(rows, rowsOf(s, t)...)
		}
		return rows, nil
	})
}

// indexID is 1 for the clustered index, and higher for the others.
func (t *table) indexID(at int) int {
	if t.indexes[at].clustered {
		return 1
	}
	return at + 2
}

func (t *table) isHeap() bool {
	return !slices.ContainsFunc(t.indexes, func(ix index) bool { return ix.clustered })
}

func indexRows(_ *session, t *table) (rows [][]any) {
	if t.isHeap() {
		rows = append(rows, []any{t.id, nil, 0, 0, "HEAP", false, false, false, false, false, false})
	}
	for i, ix := range t.indexes {
		kind := min(t.indexID(i), 2)
		rows = append(rows, []any{t.id, ix.name, t.indexID(i), kind, []string{1: "CLUSTERED", 2: "NONCLUSTERED"}[kind], ix.unique, ix.primary, false, false, false, false})
	}
	return rows
}

func partitionRows(_ *session, t *table) [][]any {
	rows, id := t.committed().Len(), 1
	if t.isHeap() {
		id = 0
	}
	return [][]any{{t.id, id, 1, rows, rows/25 + 1, rows/25 + 1}}
}

// describe returns something of the table with that id, or NULL when the session cannot see it.
func describe(of func(*table) any) func(*session, []value) any {
	return func(s *session, args []value) any {
		if t := s.db.tableByID(int(args[0].Int)); t != nil && s.sees(s.db, t.id, t.fullName()) {
			return of(t)
		}
		for _, v := range views {
			if v.id == int(args[0].Int) {
				return of(&table{schema: v.name.schema, name: v.name.object})
			}
		}
		return nil
	}
}

func init() {
	const objectColumns = "object_id int, name sysname, schema_id int, type char(2), type_desc nvarchar(60), create_date datetime, modify_date datetime, is_ms_shipped bit"
	objectRows := func(s *session, t *table) [][]any {
		return [][]any{{t.id, t.name, s.db.schemas[fold(t.schema)].id, "U", "USER_TABLE", t.created, t.modified, t.schema == "cdc", len(s.db.instancesOf(t.id)) > 0 && !t.untracked}}
	}
	addTableView("sys.objects", objectColumns, objectRows)
	addTableView("sys.tables", objectColumns+", is_tracked_by_cdc bit", objectRows)
	addTableView("sys.columns", `object_id int, name sysname, column_id int, system_type_id tinyint, user_type_id int, max_length smallint,
		precision tinyint, scale tinyint, collation_name sysname, is_nullable bit, is_identity bit, is_computed bit`,
		func(_ *session, t *table) (rows [][]any) {
			for _, c := range t.columns {
				typ := c.Type
				rows = append(rows, []any{
					t.id, c.Name, c.id, typ.SystemID(), typ.UserID(), typ.Size(), typ.Digits(), typ.Scale,
					when(typ.Kind() == sqlval.KindText, collationName), c.nullable, c.identity, c.computed != nil,
				})
			}
			return rows
		})
	addTableView("sys.indexes", `object_id int, name sysname, index_id int, type tinyint, type_desc nvarchar(60), is_unique bit,
		is_primary_key bit, is_unique_constraint bit, is_disabled bit, is_hypothetical bit, has_filter bit`, indexRows)
	addTableView("sys.index_columns", "object_id int, index_id int, index_column_id int, column_id int, key_ordinal tinyint, is_descending_key bit, is_included_column bit",
		func(_ *session, t *table) (rows [][]any) {
			for i, ix := range t.indexes {
				for at, id := range ix.columns {
					rows = append(rows, []any{t.id, t.indexID(i), at + 1, id, at + 1, ix.descending[at], false})
				}
			}
			return rows
		})
	addTableView("sys.partitions", "object_id int, index_id int, partition_number int, rows bigint", partitionRows)
	addTableView("sys.dm_db_partition_stats", "object_id int, index_id int, partition_number int, row_count bigint, used_page_count bigint, reserved_page_count bigint",
		func(s *session, t *table) [][]any {
			s.requireDatabaseState()
			return partitionRows(s, t)
		})
	addView("sys.schemas", "schema_id int, name sysname", func(s *session) (rows [][]any, _ error) {
		for _, schema := range s.db.schemas {
			rows = append(rows, []any{schema.id, schema.name})
		}
		return rows, nil
	})
	addView("sys.types", "name sysname, system_type_id tinyint, user_type_id int, is_user_defined bit, is_assembly_type bit", func(*session) ([][]any, error) {
		// sysname shares nvarchar's system id, which doubles the rows of a careless join.
		rows := [][]any{{"sysname", 231, 256, false, false}}
		for _, typ := range sqlval.All() {
			rows = append(rows, []any{typ.Name(), typ.SystemID(), typ.UserID(), false, typ.Base >= sqlval.HierarchyID})
		}
		return rows, nil
	})

	addProperty("OBJECT_NAME", "sysname", describe(func(t *table) any { return t.name }))
	addProperty("OBJECT_SCHEMA_NAME", "sysname", describe(func(t *table) any { return t.schema }))
	addProperty("OBJECT_ID", "int", func(s *session, a []value) any {
		name := parseName(a[0].Str)
		db := s.database(name)
		id, known := db.objectID(name)
		return when(known && (fold(name.schema) == "sys" || s.sees(db, id, name)), id)
	})
	addProperty("COL_LENGTH", "smallint", func(s *session, a []value) any {
		if t := s.db.tables[parseName(a[0].Str).key()]; t != nil && s.sees(s.db, t.id, t.fullName()) && t.find(a[1].Str) >= 0 {
			return t.columns[t.find(a[1].Str)].Type.Size()
		}
		return nil
	})
	addProperty("SCHEMA_ID", "int", func(s *session, a []value) any {
		schema, known := s.db.schemas[fold(a[0].Str)]
		return when(known, schema.id)
	})
	addProperty("SCHEMA_NAME", "sysname", func(s *session, a []value) any {
		for _, schema := range s.db.schemas {
			if int64(schema.id) == max(a[0].Int, 1) {
				return schema.name
			}
		}
		return nil
	})
	addPure("TYPE_NAME", "sysname", func(a []value) any {
		for _, typ := range sqlval.All() {
			if int64(typ.UserID()) == a[0].Int {
				return typ.Name()
			}
		}
		return nil
	})
}
