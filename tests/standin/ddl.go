package standin

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sqlc-dev/teesql/ast"

	"github.com/apdex-stream/apdex-stream/tests/standin/sqlval"
)

// define adds columns and keys to a table that may already have rows.
func (s *session) define(t *table, definition *ast.TableDefinition) {
	known := len(t.columns)
	for _, d := range definition.ColumnDefinitions {
		c := column{nullable: true, identity: d.IdentityOptions != nil, computed: d.ComputedColumnExpression}
		if c.Name = d.ColumnIdentifier.Value; t.find(c.Name) >= 0 {
			fail(2705, "Column name '%s' in table '%s' is specified more than once.", c.Name, t.name)
		}
		if c.computed != nil {
			c.Type = s.computed(t, c.computed, nil).typ
		} else {
			c.Type = typeOf(d.DataType, 1)
		}
		if d.DefaultConstraint != nil {
			c.fallback = d.DefaultConstraint.Expression
		}
		for _, constraint := range d.Constraints {
			if n, ok := constraint.(*ast.NullableConstraintDefinition); ok {
				c.nullable = n.Nullable
			}
		}
		t.addColumn(c)
		for _, constraint := range d.Constraints {
			if n, ok := constraint.(*ast.UniqueConstraintDefinition); ok {
				t.addConstraint(n, index{columns: []int{t.lastColumnID}, descending: []bool{false}})
			}
		}
	}
	for _, constraint := range definition.TableConstraints {
		if n, ok := constraint.(*ast.UniqueConstraintDefinition); ok {
			t.addConstraint(n, t.indexOn(n.Columns))
		}
	}
	t.rebuild(func(row []value) []value {
		row = slices.Concat(row, make([]value, len(t.columns)-known))
		for i := known; i < len(row); i++ {
			if c := t.columns[i]; !c.nullable && c.fallback != nil {
				row[i] = c.store(s.scope().scalar(c.fallback))
			}
		}
		return row
	})
}

func (t *table) indexOn(columns []*ast.ColumnWithSortOrder) (ix index) {
	for _, c := range columns {
		ix.columns = append(ix.columns, t.columns[t.mustFind(columnName(c.Column))].id)
		ix.descending = append(ix.descending, c.SortOrder == ast.SortOrderDescending)
	}
	return ix
}

func (t *table) addConstraint(n *ast.UniqueConstraintDefinition, ix index) {
	ix.name, ix.unique, ix.primary = text(n.ConstraintIdentifier), true, n.IsPrimaryKey
	if ix.name == "" {
		ix.name = fmt.Sprintf("PK__%s__%d", t.name, len(t.indexes))
	}
	ix.clustered = n.Clustered || ix.primary && n.IndexType == nil && !slices.ContainsFunc(t.indexes, func(other index) bool { return other.clustered })
	t.columns = slices.Clone(t.columns)
	for _, id := range ix.columns {
		c := &t.columns[t.position(id)]
		c.nullable = c.nullable && !ix.primary
	}
	t.indexes = append(slices.Clip(t.indexes), ix)
}

// altered returns the table that a DDL statement names, and notes the statement for CDC.
func (s *session) altered(n *ast.SchemaObjectName, command string) (*Database, *table) {
	db := s.database(nameOf(n))
	s.requireOwner(db)
	t := db.mustTable(nameOf(n))
	t.touch(s.server.now())
	for _, in := range db.instancesOf(t.id) {
		db.ddlHistory = append(db.ddlHistory, ddlEvent{t.id, in.id, command + " " + t.fullName().quoted(), db.nextLSN(), s.server.now()})
	}
	return db, t
}

// touch moves the table's modify_date, even though a test is quicker than a datetime's tick.
func (t *table) touch(now time.Time) {
	t.modified = slices.MaxFunc([]time.Time{now, t.modified.Add(10 * time.Millisecond)}, time.Time.Compare)
}

func dropElements(s *session, n *ast.AlterTableDropTableElementStatement) {
	_, t := s.altered(n.SchemaObjectName, "ALTER TABLE")
	for _, element := range n.AlterTableDropTableElements {
		if element.TableElementType == "Constraint" {
			t.indexes = slices.DeleteFunc(slices.Clone(t.indexes), func(ix index) bool { return strings.EqualFold(ix.name, element.Name.Value) })
			t.rebuild(unchanged)
			continue
		}
		at := t.mustFind(element.Name.Value)
		if slices.ContainsFunc(t.indexes, func(ix index) bool { return slices.Contains(ix.columns, t.columns[at].id) }) {
			fail(5074, "An index is dependent on column '%s'.", element.Name.Value)
		}
		t.columns = slices.Concat(t.columns[:at], t.columns[at+1:])
		t.rebuild(func(row []value) []value { return slices.Concat(row[:at], row[at+1:]) })
	}
}

// alterColumn changes the type in the change tables too.
func alterColumn(s *session, n *ast.AlterTableAlterColumnStatement) {
	db, t := s.altered(n.SchemaObjectName, "ALTER TABLE")
	name, to := n.ColumnIdentifier.Value, typeOf(n.DataType, 1)
	t.retype(t.mustFind(name), to, n.AlterTableAlterColumnOption != "NotNull")
	for _, in := range db.instancesOf(t.id) {
		if changes := db.tableByID(in.id); changes.find(name) >= 0 {
			changes.retype(changes.find(name), to, true)
		}
	}
}

func (t *table) retype(at int, to sqlval.Type, nullable bool) {
	from := t.columns[at].Type
	t.rebuild(func(row []value) []value {
		row = slices.Clone(row)
		row[at] = sqlval.Store(row[at], from, to)
		return row
	})
	t.columns = slices.Clone(t.columns)
	t.columns[at].Type, t.columns[at].nullable = to, nullable
}

func rename(s *session, args arguments) error {
	s.requireOwner(s.db)
	name := parseName(args["objname"].Str)
	if fold(args["objtype"].Str) == "column" {
		t := s.db.mustTable(objectName{schema: name.database, object: name.schema})
		if len(s.db.instancesOf(t.id)) > 0 {
			return sqlval.Errorf(4928, "Cannot alter column '%s' because it is 'enabled for Replication or Change Data Capture'.", name.object)
		}
		t.columns = slices.Clone(t.columns)
		t.columns[t.mustFind(name.object)].Name = args["newname"].Str
		return nil
	}
	t := s.db.mustTable(name)
	delete(s.db.tables, name.key())
	t.name = args["newname"].Str
	s.db.addTable(t)
	return nil
}

func init() {
	addSimple(dropElements)
	addSimple(alterColumn)
	addProcedure("sys.sp_rename", "objname, newname, objtype", rename)
	addSimple(func(s *session, n *ast.CreateTableStatement) {
		db := s.database(nameOf(n.SchemaObjectName))
		s.requireOwner(db)
		t := db.newTable(nameOf(n.SchemaObjectName))
		s.define(t, n.Definition)
		db.addTable(t)
	})
	addSimple(func(s *session, n *ast.DeclareTableVariableStatement) {
		t := &table{name: n.Body.VariableName.Value, rows: newTree()}
		s.define(t, n.Body.Definition)
		s.frame.tables[fold(t.name)] = t
	})
	addSimple(func(s *session, n *ast.AlterTableAddTableElementStatement) {
		_, t := s.altered(n.SchemaObjectName, "ALTER TABLE")
		s.define(t, n.Definition)
	})
	addSimple(func(s *session, n *ast.CreateIndexStatement) {
		s.requireOwner(s.db)
		t := s.db.mustTable(nameOf(n.OnName))
		ix := t.indexOn(n.Columns)
		ix.name, ix.unique, ix.clustered = n.Name.Value, n.Unique, n.Clustered != nil && *n.Clustered
		t.indexes = append(slices.Clip(t.indexes), ix)
		t.touch(s.server.now())
		t.rebuild(unchanged)
	})
	addSimple(func(s *session, n *ast.DropTableStatement) {
		s.requireOwner(s.db)
		for _, name := range n.Objects {
			if !n.IsIfExists || s.db.tables[nameOf(name).key()] != nil {
				s.db.dropTable(s.db.mustTable(nameOf(name)))
			}
		}
	})
	addSimple(func(s *session, n *ast.TruncateTableStatement) {
		s.requireOwner(s.db)
		t := s.db.mustTable(nameOf(n.TableName))
		if len(s.db.instancesOf(t.id)) > 0 {
			fail(4711, "Cannot truncate table '%s' because it is enabled for Change Data Capture.", t.name)
		}
		t.rows, t.frozen = newTree(), nil
	})
	addSimple(func(s *session, n *ast.CreateSchemaStatement) {
		s.requireOwner(s.db)
		s.db.schemas[fold(n.Name.Value)] = schema{s.server.nextID(), n.Name.Value}
	})
	addSimple(func(s *session, n *ast.CreateDatabaseStatement) {
		s.requireSysadmin()
		s.server.createDatabase(n.DatabaseName.Value)
	})
	addSimple(func(s *session, n *ast.AlterDatabaseSetStatement) {
		db := s.db
		if !n.UseCurrent {
			db = s.database(objectName{database: n.DatabaseName.Value})
		}
		s.requireOwner(db)
		for _, option := range n.Options {
			if o, ok := option.(*ast.OnOffDatabaseOption); ok && o.OptionKind == "AllowSnapshotIsolation" {
				db.allowSnapshot = o.OptionState == "On"
			}
		}
	})
}
