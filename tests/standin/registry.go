package standin

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/sqlc-dev/teesql/ast"

	"github.com/apdex-stream/apdex-stream/tests/standin/sqlval"
	"github.com/apdex-stream/apdex-stream/tests/standin/tds"
)

// The system's views, functions and procedures, and the statements, register themselves here from
// the init functions of their files. They return Go values (see sqlval.FromGo), and report an error
// by returning sqlval.Errorf or by calling fail.
var (
	views      = map[string]view{}
	functions  = map[string]function{}
	procedures = map[string]procedure{}
	statements = map[reflect.Type]func(*session, ast.Statement) error{}
)

type view struct {
	// id is what OBJECT_ID returns, and what grants refer to.
	id      int
	name    objectName
	columns []tds.Column
	rows    func(*session) ([][]any, error)
}

type function struct {
	typ sqlval.Type
	run func(*session, []value) (any, error)
}

type procedure struct {
	parameters []string
	run        func(*session, arguments) error
}

// arguments holds a procedure's arguments by lower-case name, without the @. A missing one is NULL.
type arguments map[string]value

var columnDefinition = regexp.MustCompile(`([\w$]+)\s+(\w+(?:\([^)]*\))?)`)

func parseColumns(definition string) (columns []tds.Column) {
	for _, m := range columnDefinition.FindAllStringSubmatch(definition, -1) {
		columns = append(columns, tds.Column{Name: m[1], Type: sqlval.Parse(m[2])})
	}
	return columns
}

// addView registers a view such as sys.tables, or msdb.dbo.cdc_jobs for one of a single database.
// Views outside the schema sys need a SELECT grant. While rows runs, s.db is the view's database.
func addView(name, columns string, rows func(s *session) ([][]any, error)) {
	views[fold(name)] = view{id: 100 + len(views), name: parseName(name), columns: parseColumns(columns), rows: rows}
}

// addFunction registers a scalar function, or a variable such as @@VERSION. Arguments beyond those
// given, up to four, are NULL.
func addFunction(name, result string, run func(s *session, args []value) (any, error)) {
	functions[fold(name)] = function{sqlval.Parse(result), run}
}

// addProcedure registers a procedure with its parameters' names in order. It can answer with s.stream.
func addProcedure(name, parameters string, run func(s *session, args arguments) error) {
	procedures[fold(name)] = procedure{strings.Fields(strings.NewReplacer(",", " ", "@", "").Replace(fold(parameters))), run}
}

// addStatement registers the statement that the parser calls T.
func addStatement[T ast.Statement](run func(s *session, statement T) error) {
	statements[reflect.TypeFor[T]()] = func(s *session, statement ast.Statement) error { return run(s, statement.(T)) }
}

func (db *Database) view(name objectName) (view, bool) {
	v, known := views[name.key()]
	if !known {
		v, known = views[fold(db.Name)+"."+name.key()]
	}
	return v, known && (db.cdc || fold(name.schema) != "cdc")
}

func (s *session) readView(db *Database, name objectName, v view) relation {
	if fold(name.schema) != "sys" {
		s.require(db, "SELECT", v.id, name)
	}
	var rows [][]value
	s.within(db, func() {
		raw, err := v.rows(s)
		check(err)
		rows = typed(v.columns, raw)
	})
	slices.Reverse(rows)
	return relation{v.columns, slices.Values(rows)}
}

func fromGo(x any, to sqlval.Type) value {
	v, from := sqlval.FromGo(x)
	return sqlval.Convert(v, from, to, 0)
}

func typed(columns []tds.Column, raw [][]any) [][]value {
	rows := make([][]value, len(raw))
	for i, row := range raw {
		for at, c := range columns {
			rows[i] = append(rows[i], fromGo(row[at], c.Type))
		}
	}
	return rows
}

func (sc *scope) callFunction(name string, args []expression) expression {
	f, known := functions[fold(name)]
	if !known {
		fail(195, "'%s' is not a function that the stand-in knows.", name)
	}
	return expression{typ: f.typ, eval: func() value {
		values := make([]value, max(4, len(args)))
		for i, e := range args {
			values[i] = e.eval()
		}
		result, err := f.run(sc.s, values)
		check(err)
		return fromGo(result, f.typ)
	}}
}

// when returns x if ok, and NULL otherwise.
func when(ok bool, x any) any {
	if ok {
		return x
	}
	return nil
}
