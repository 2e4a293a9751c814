package standin

import (
	"errors"
	"regexp"
	"time"

	"github.com/sqlc-dev/teesql/ast"

	"github.com/apdex-stream/apdex-stream/tests/standin/sqlval"
)

var (
	variableName = regexp.MustCompile(`@\w+`)
	placeholder  = regexp.MustCompile(`%[sdi]`)
)

func whileStatement(s *session, statement *ast.WhileStatement) error {
	for s.frame.leaving == nil && s.scope().predicate(statement.Predicate)() == yes {
		s.run(statement.Statement)
		switch s.frame.leaving.(type) {
		case *ast.BreakStatement:
			s.frame.leaving = nil
			return nil
		case *ast.ContinueStatement:
			s.frame.leaving = nil
		}
	}
	return nil
}

func tryStatement(s *session, statement *ast.TryCatchStatement) error {
	s.trying++
	err := attempt(func() { s.run(statement.TryStatements.Statements...) })
	s.trying--
	defer func(outer *sqlval.Error) { s.caught = outer }(s.caught)
	if !errors.As(err, &s.caught) {
		return err
	}
	if statement.CatchStatements != nil {
		s.run(statement.CatchStatements.Statements...)
	}
	return nil
}

func raiseErrorStatement(s *session, statement *ast.RaiseErrorStatement) error {
	rest := s.scope().scalars(statement.OptionalParameters)
	message := placeholder.ReplaceAllStringFunc(s.evaluate(statement.FirstParameter).Str, func(string) (text string) {
		if len(rest) > 0 {
			text, rest = rest[0].as(longText).eval().Str, rest[1:]
		}
		return text
	})
	if s.evaluate(statement.SecondParameter).Int > 10 {
		s.raise(sqlval.Errorf(userError, "%s", message))
	} else {
		s.notice(message)
	}
	return nil
}

func waitForStatement(s *session, statement *ast.WaitForStatement) error {
	delay := fromGo(s.evaluate(statement.Parameter), sqlval.Of(sqlval.Time))
	// The clock jumps instead, so that scripts which wait for the Agent cost a test no time.
	s.server.ahead += time.Duration(delay.Int * 100)
	return nil
}

// addSimple registers a statement that reports its errors through fail.
func addSimple[T ast.Statement](run func(*session, T)) {
	addStatement(func(s *session, statement T) error {
		run(s, statement)
		return nil
	})
}

func leave[T ast.Statement](s *session, statement T) { s.frame.leaving = statement }

func ignore[T ast.Statement](*session, T) {}

func init() {
	addStatement(whileStatement)
	addStatement(tryStatement)
	addStatement(raiseErrorStatement)
	addStatement(waitForStatement)
	addSimple(leave[*ast.BreakStatement])
	addSimple(leave[*ast.ContinueStatement])
	addSimple(leave[*ast.ReturnStatement])
	addSimple(ignore[*ast.PredicateSetStatement])
	addSimple(ignore[*ast.SetTextSizeStatement])
	addSimple(func(s *session, n *ast.BeginEndBlockStatement) { s.run(n.StatementList.Statements...) })
	addSimple(func(s *session, n *ast.IfStatement) {
		if s.scope().predicate(n.Predicate)() == yes {
			s.run(n.ThenStatement)
		} else {
			s.run(n.ElseStatement)
		}
	})
	addStatement(func(s *session, n *ast.ThrowStatement) error {
		if n.ErrorNumber == nil {
			return s.caught
		}
		return sqlval.Errorf(int(s.evaluate(n.ErrorNumber).Int), "%s", s.evaluate(n.Message).Str)
	})
	addSimple(func(s *session, n *ast.PrintStatement) {
		s.notice(s.scope().scalar(n.Expression).as(longText).eval().Str)
	})
	addSimple(func(s *session, n *ast.DeclareVariableStatement) {
		for _, d := range n.Declarations {
			v := &variable{typ: typeOf(d.DataType, 1)}
			if d.Value != nil {
				v.set(s.scope().scalar(d.Value))
			}
			s.frame.variables[fold(d.VariableName.Value)] = v
		}
	})
	addSimple(func(s *session, n *ast.SetVariableStatement) {
		v, e := s.variable(n.Variable.Name), s.scope().scalar(n.Expression)
		v.set(assigned(n.AssignmentKind, constant(v.value, v.typ), e))
	})
	addSimple(func(s *session, n *ast.UseStatement) {
		s.db = s.database(objectName{database: n.DatabaseName.Value})
		s.conn.DatabaseChanged(s.db.Name)
	})
	addSimple(func(s *session, _ *ast.BeginTransactionStatement) { s.begin() })
	addSimple(func(s *session, _ *ast.CommitTransactionStatement) { s.commit() })
	addSimple(func(s *session, _ *ast.RollbackTransactionStatement) { s.rollback() })
	addSimple(func(s *session, n *ast.SetTransactionIsolationLevelStatement) {
		if s.isolation = 0; n.Level == "Snapshot" {
			s.isolation = snapshotIsolation
		}
	})

	addProperty("@@ROWCOUNT", "int", func(s *session, _ []value) any { return s.rowCount })
	addProperty("@@TRANCOUNT", "int", func(s *session, _ []value) any {
		if s.tx == nil {
			return 0
		}
		return s.tx.depth
	})
	addProperty("ERROR_NUMBER", "int", func(s *session, _ []value) any {
		if s.caught == nil {
			return nil
		}
		return s.caught.Number
	})
	addProperty("ERROR_MESSAGE", "nvarchar(4000)", func(s *session, _ []value) any {
		if s.caught == nil {
			return nil
		}
		return s.wording(s.caught)
	})
}

// assigned returns the new value for = and for compound assignments such as +=.
func assigned(kind string, current, e expression) expression {
	if op := kind[:max(0, len(kind)-len("Equals"))]; op != "" {
		return arithmetic(op, current, e)
	}
	return e
}
