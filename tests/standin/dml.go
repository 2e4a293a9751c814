package standin

import (
	"encoding/binary"
	"slices"

	"github.com/sqlc-dev/teesql/ast"

	"github.com/apdex-stream/apdex-stream/tests/standin/sqlval"
)

func (s *session) target(node ast.TableReference, permission string) (*Database, *table) {
	switch n := node.(type) {
	case *ast.VariableTableReference:
		return s.db, s.tableVariable(n.Variable.Name)
	case *ast.NamedTableReference:
		db := s.database(nameOf(n.SchemaObject))
		t := db.mustTable(nameOf(n.SchemaObject))
		s.require(db, permission, t.id, t.fullName())
		return db, t
	}
	panic(unsupported(node))
}

func columnName(n *ast.ColumnReferenceExpression) string {
	return nameFrom(texts(n.MultiPartIdentifier.Identifiers)).object
}

func (c column) generated() bool {
	return c.identity || c.computed != nil || c.Type.Base == sqlval.Timestamp
}

func (c column) store(e expression) value {
	sqlval.CheckImplicit(e.typ, c.Type)
	return sqlval.Store(e.eval(), e.typ, c.Type)
}

// blank returns a row of the table's defaults.
func (s *session) blank(t *table) []value {
	row := make([]value, len(t.columns))
	for i, c := range t.columns {
		if c.identity {
			t.lastIdentity++
			row[i] = fromGo(t.lastIdentity, c.Type)
		} else if c.fallback != nil {
			row[i] = c.store(s.scope().scalar(c.fallback))
		}
	}
	return row
}

// complete fills in what the server writes itself, and checks the row.
func (s *session) complete(t *table, row []value) *record {
	for i, c := range t.columns {
		switch {
		case c.Type.Base == sqlval.Timestamp:
			s.db.rowVersion++
			row[i] = sqlval.FromBytes(binary.BigEndian.AppendUint64(nil, s.db.rowVersion))
		case c.computed != nil:
			row[i] = s.computed(t, c.computed, row).eval()
		case row[i].IsNull() && !c.nullable:
			fail(515, "Cannot insert the value NULL into column '%s', table '%s'.", c.Name, t.fullName())
		}
	}
	return t.record(row)
}

func (s *session) computed(t *table, formula ast.ScalarExpression, row []value) expression {
	return (&scope{s: s, bindings: []*binding{{columns: t.resultColumns(), row: row}}}).scalar(formula)
}

func insertStatement(s *session, statement *ast.InsertStatement) {
	spec, sc := statement.InsertSpecification, s.scopeWith(statement.WithCtesAndXmlNamespaces)
	db, t := s.target(spec.Target, "INSERT")
	var positions []int
	for _, c := range spec.Columns {
		positions = append(positions, t.mustFind(columnName(c)))
	}
	for i, c := range t.columns {
		if len(spec.Columns) == 0 && !c.generated() {
			positions = append(positions, i)
		}
	}
	var rows [][]expression
	switch source := spec.InsertSource.(type) {
	case *ast.ValuesInsertSource:
		if len(source.RowValues) > 1000 {
			fail(10738, "The number of row value expressions exceeds the maximum allowed number of 1000 row values.")
		}
		for _, row := range source.RowValues {
			rows = append(rows, sc.scalars(row.ColumnValues))
		}
	case *ast.SelectInsertSource:
		query := sc.query(source.Select)
		for row := range query.rows {
			var given []expression
			for i, v := range row {
				given = append(given, constant(v, query.columns[i].Type))
			}
			rows = append(rows, given)
		}
	default:
		panic(unsupported(source))
	}
	s.atomically(db, func() {
		for _, given := range rows {
			if len(given) != len(positions) {
				fail(213, "Column name or number of supplied values does not match table definition.")
			}
			row := s.blank(t)
			for i, at := range positions {
				row[at] = t.columns[at].store(given[i])
			}
			s.write(write{table: t, fresh: s.complete(t, row)})
		}
	})
	s.done(len(rows))
}

// matching calls visit for each row that an UPDATE or DELETE names, in key order.
func (sc *scope) matching(rows loop, top *ast.TopRowFilter, visit func(*record)) {
	k, left := sc.bindings[0].seek, sc.top(top)()
	k.descending = false
	rows(func() bool {
		if left--; left >= 0 {
			visit(k.current)
		}
		return left > 0
	})
}

func updateStatement(s *session, statement *ast.UpdateStatement) {
	spec, sc := statement.UpdateSpecification, s.scopeWith(statement.WithCtesAndXmlNamespaces)
	if spec.FromClause != nil {
		panic(unsupported("UPDATE with FROM"))
	}
	db, t := s.target(spec.Target, "UPDATE")
	rows := sc.from([]ast.TableReference{spec.Target}, spec.WhereClause)
	sets := map[int]expression{}
	for _, clause := range spec.SetClauses {
		set, plain := clause.(*ast.AssignmentSetClause)
		if !plain {
			panic(unsupported(clause))
		}
		sets[t.mustFind(columnName(set.Column))] = assigned(set.AssignmentKind, sc.scalar(set.Column), sc.scalar(set.NewValue))
	}
	var writes []write
	sc.matching(rows, spec.TopRowFilter, func(old *record) {
		row := slices.Clone(old.values)
		for at, e := range sets {
			row[at] = t.columns[at].store(e)
		}
		writes = append(writes, write{table: t, old: old, fresh: s.complete(t, row)})
	})
	s.atomically(db, func() { s.update(writes) })
	s.done(len(writes))
}

func deleteStatement(s *session, statement *ast.DeleteStatement) {
	spec, sc := statement.DeleteSpecification, s.scopeWith(statement.WithCtesAndXmlNamespaces)
	if spec.FromClause != nil {
		panic(unsupported("DELETE with a second FROM"))
	}
	db, t := s.target(spec.Target, "DELETE")
	rows, deleted := sc.from([]ast.TableReference{spec.Target}, spec.WhereClause), 0
	s.atomically(db, func() {
		sc.matching(rows, spec.TopRowFilter, func(old *record) {
			s.write(write{table: t, old: old})
			deleted++
		})
	})
	s.done(deleted)
}

func init() {
	addSimple(insertStatement)
	addSimple(updateStatement)
	addSimple(deleteStatement)
}
