package standin

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/sqlc-dev/teesql/ast"
	"github.com/sqlc-dev/teesql/parser"

	"github.com/apdex-stream/apdex-stream/tests/standin/sqlval"
	"github.com/apdex-stream/apdex-stream/tests/standin/tds"
)

// frame is the state of one batch.
type frame struct {
	variables map[string]*variable
	tables    map[string]*table
	// leaving is set by BREAK, CONTINUE and RETURN until the statement they aim at is reached.
	leaving ast.Statement
}

type variable struct {
	typ   sqlval.Type
	value value
}

type argument struct {
	name string
	*variable
	output bool
}

func newFrame() *frame { return &frame{variables: map[string]*variable{}, tables: map[string]*table{}} }

func (v *variable) set(e expression) { v.value = e.as(v.typ).eval() }

func (s *session) variable(name string) *variable {
	v := s.frame.variables[fold(name)]
	if v == nil {
		fail(137, `Must declare the scalar variable "%s".`, name)
	}
	return v
}

func (s *session) tableVariable(name string) *table {
	t := s.frame.tables[fold(name)]
	if t == nil {
		fail(1087, `Must declare the table variable "%s".`, name)
	}
	return t
}

func (s *session) parse(text string) []ast.Statement {
	script := s.server.parsed[text]
	if script == nil {
		var err error
		// SQL Server takes a Unicode constant as a password, and the parser does not.
		plain := strings.Replace(text, "] WITH PASSWORD = N'", "] WITH PASSWORD = '", 1)
		if script, err = parser.Parse(context.Background(), strings.NewReader(plain)); err != nil {
			fail(102, "Incorrect syntax: %s.", err)
		}
		if len(s.server.parsed) > logSize {
			clear(s.server.parsed)
		}
		s.server.parsed[text] = script
	}
	switch len(script.Batches) {
	case 0:
		return nil
	case 1:
		return script.Batches[0].Statements
	}
	panic(sqlval.Errorf(102, "Incorrect syntax near 'GO'."))
}

func (s *session) runText(text string) { s.run(s.parse(text)...) }

// run executes statements. An error ends the batch, which on a real server only some errors do.
func (s *session) run(list ...ast.Statement) {
	for _, statement := range list {
		if s.frame.leaving != nil || statement == nil {
			return
		}
		run := statements[reflect.TypeOf(statement)]
		if run == nil {
			panic(unsupported(statement))
		}
		check(run(s, statement))
	}
}

func selectStatement(s *session, statement *ast.SelectStatement) error {
	if statement.Into != nil {
		return unsupported("SELECT INTO")
	}
	s.reads = nil
	query := s.scopeWith(statement.WithCtesAndXmlNamespaces).query(statement.QueryExpression)
	fault := s.server.faultFor(s.reads)
	if fault != nil && fault.AfterRows == 0 {
		s.fire(fault)
		query = s.scopeWith(statement.WithCtesAndXmlNamespaces).query(statement.QueryExpression)
	}
	var targets []*variable
	if q, plain := statement.QueryExpression.(*ast.QuerySpecification); plain {
		for _, element := range q.SelectElements {
			if set, ok := element.(*ast.SelectSetVariable); ok {
				targets = append(targets, s.variable(set.Variable.Name))
			}
		}
	}
	if targets == nil {
		s.stream(query, fault)
		return nil
	}
	s.rowCount = 0
	for row := range query.rows {
		s.rowCount++
		for i, v := range targets {
			v.set(constant(row[i], query.columns[i].Type))
		}
	}
	return nil
}

func (s *session) scopeWith(with *ast.WithCtesAndXmlNamespaces) *scope {
	sc := s.scope()
	if with != nil {
		sc.with = with.CommonTableExpressions
	}
	return sc
}

func (s *session) stream(query relation, fault *armedFault) {
	s.conn.Columns(query.columns)
	sent := 0
	for row := range query.rows {
		s.conn.Row(row)
		if sent++; fault != nil && sent == fault.AfterRows {
			s.fire(fault)
		} else if s.conn.Buffered() > flushSize {
			s.flush()
		}
	}
	s.done(sent)
}

func (s *session) done(rows int) {
	s.rowCount = rows
	s.conn.Done(tds.More|tds.Counted, rows)
}

func executeStatement(s *session, statement *ast.ExecuteStatement) error {
	spec, status := statement.ExecuteSpecification, 0
	switch entity := spec.ExecutableEntity.(type) {
	case *ast.ExecutableStringList:
		var text strings.Builder
		for _, piece := range entity.Strings {
			text.WriteString(s.evaluate(piece).Str)
		}
		s.executeSQL(s.db, []argument{{variable: &variable{value: sqlval.FromText(text.String())}}})
	case *ast.ExecutableProcedureReference:
		var name objectName
		if v := entity.ProcedureReference.ProcedureVariable; v != nil {
			name = parseName(s.variable(v.Name).value.Str)
		} else {
			name = nameOf(entity.ProcedureReference.ProcedureReference.Name)
		}
		status = s.call(name, s.arguments(entity.Parameters))
	default:
		return unsupported(entity)
	}
	if spec.Variable != nil {
		s.variable(spec.Variable.Name).set(constant(sqlval.FromGo(status)))
	}
	return nil
}

func (s *session) arguments(parameters []*ast.ExecuteParameter) (args []argument) {
	for _, p := range parameters {
		arg := argument{output: p.IsOutput}
		if p.Variable != nil {
			arg.name = p.Variable.Name
		}
		switch n := p.ParameterValue.(type) {
		case *ast.VariableReference:
			arg.variable = s.variable(n.Name)
		case *ast.IdentifierLiteral:
			arg.variable = &variable{longText, sqlval.FromText(n.Value)}
		case *ast.FunctionCall, *ast.BinaryExpression:
			fail(102, "Incorrect syntax: a procedure's argument cannot be an expression.")
		default:
			e := s.scope().scalar(n)
			arg.variable = &variable{e.typ, e.eval()}
		}
		args = append(args, arg)
	}
	return args
}

// call runs a procedure and returns its status. Outside TRY, its error does not end the batch.
func (s *session) call(name objectName, args []argument) (status int) {
	db := s.database(name)
	if fold(name.object) == "sp_executesql" {
		s.executeSQL(db, args)
		return 0
	}
	p, known := procedure{}, false
	for _, key := range []string{name.key(), fold(db.Name) + "." + name.key(), "sys." + fold(name.object)} {
		if !known {
			p, known = procedures[key]
		}
	}
	if !known {
		fail(2812, "Could not find stored procedure '%s'.", name)
	}
	named := arguments{}
	for i, arg := range args {
		key := fold(strings.TrimPrefix(arg.name, "@"))
		if key == "" && i < len(p.parameters) {
			key = p.parameters[i]
		}
		if !slices.Contains(p.parameters, key) {
			fail(8145, "%s is not a parameter for procedure %s.", arg.name, name.object)
		}
		named[key] = arg.value
	}
	var numbered *sqlval.Error
	err := attempt(func() { s.within(db, func() { check(p.run(s, named)) }) })
	if errors.As(err, &numbered) {
		s.raise(numbered)
		return 1
	}
	check(err)
	return 0
}

// raise reports an error that only a TRY block stops at.
func (s *session) raise(err *sqlval.Error) {
	if s.trying > 0 {
		panic(err)
	}
	s.report(err)
	s.conn.Done(tds.More|tds.Failed, 0)
}

// executeSQL is sp_executesql: the arguments are the text, the declarations, and the values.
func (s *session) executeSQL(db *Database, args []argument) {
	if len(args) > 2100 {
		fail(8003, "The incoming request has too many parameters. The server supports a maximum of 2100 parameters.")
	}
	defer func(outer *frame) { s.frame = outer }(s.frame)
	s.frame = newFrame()
	if len(args) > 1 && args[1].value.Str != "" {
		s.runText("DECLARE " + strings.NewReplacer(" OUTPUT", "", " output", "").Replace(args[1].value.Str))
		declared := variableName.FindAllString(args[1].value.Str, -1)
		if len(args)-2 != len(declared) {
			fail(8178, "The parameterized query expects %d parameters.", len(declared))
		}
		for i, arg := range args[2:] {
			if arg.name == "" {
				arg.name = declared[i]
			}
			inner := s.variable(arg.name)
			inner.set(constant(arg.value, arg.typ))
			if arg.output {
				defer func() { arg.set(constant(inner.value, inner.typ)) }()
			}
		}
	}
	s.within(db, func() { s.runText(args[0].value.Str) })
}

func init() {
	addStatement(selectStatement)
	addStatement(executeStatement)
}
