package scaffold

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/apdex-stream/apdex-stream/internal/onec/discover"
	"github.com/apdex-stream/apdex-stream/internal/redact"
	"github.com/apdex-stream/apdex-stream/internal/source/cdc"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/source/postgres"
)

const ownLoginFix = "this is the pipeline's own login, which the script in sql/ creates; until then, give init the string of 1C's login or an administrator's"

// Discover fills the project in from a database, and chooses polling if that has no change data capture.
func (p *Project) Discover(ctx context.Context, dsn string, choice discover.Choice) error {
	redact.RememberDSN(dsn)
	read := p.readSQLServer
	if postgres.IsDSN(dsn) {
		read = p.readPostgres
	}
	loginExists, err := read(ctx, dsn, choice)
	if err != nil {
		return err
	}
	p.Template = false
	return p.ChoosePassword(loginExists)
}

func (p *Project) readSQLServer(ctx context.Context, dsn string, choice discover.Choice) (loginExists bool, err error) {
	if p.Connection, err = mssql.ParseDSN(dsn); err != nil {
		return false, err
	}
	db, err := mssql.Open(dsn)
	if err != nil {
		return false, err
	}
	defer func() { _ = db.Close() }()
	if err := db.PingContext(ctx); err != nil {
		fix := mssql.ConnectionFix(err)
		if p.Connection.User == p.Login && mssql.Number(err) != 0 {
			fix = ownLoginFix
		}
		return false, fmt.Errorf("cannot use SQL Server at %s: %w\nFix: %s", db.Address, err, fix)
	}
	if p.Mirror != nil {
		err = p.describeMirror(ctx, db)
	} else {
		err = p.readInfobase(ctx, db.DB, choice)
	}
	if err != nil {
		return false, err
	}
	// A login that may not ask leaves the choice as it is, and doctor tells of a wrong one.
	if edition, captures, err := cdc.Edition(ctx, db); err == nil && !captures && p.Mirror == nil && !p.Poll {
		if p.Kafka {
			return false, fmt.Errorf("%s has no change data capture for Debezium to read: leave out --kafka, and the pipeline polls", edition)
		}
		p.Poll, p.Base.Notes = true, append(p.Base.Notes, edition+" has no change data capture, so the pipeline polls the tables.")
	}
	return mssql.LoginExists(ctx, db, p.Login)
}

func (p *Project) readInfobase(ctx context.Context, db *sql.DB, choice discover.Choice) (err error) {
	p.Base, err = discover.Read(ctx, db, choice)
	return err
}

func (p *Project) describeMirror(ctx context.Context, db *mssql.DB) error {
	database, err := mssql.ReadDatabase(ctx, db)
	if err != nil {
		return err
	}
	p.Base = &discover.Infobase{Database: database.Name}
	*p.Mirror, err = mssql.Resolve(ctx, db, p.Mirror.Name)
	return err
}

func (p *Project) readPostgres(ctx context.Context, dsn string, choice discover.Choice) (loginExists bool, err error) {
	if p.Kafka || p.Mirror != nil {
		return false, errors.New("on PostgreSQL init writes a pipeline that polls: leave out --kafka and --table. docs/debezium.md has the set-up for Debezium")
	}
	if p.Postgres, err = postgres.ParseURL(dsn); err != nil {
		return false, err
	}
	db, err := postgres.Open(dsn)
	if err != nil {
		return false, err
	}
	defer func() { _ = db.Close() }()
	if err := db.PingContext(ctx); err != nil {
		fix := postgres.Fix(err)
		if p.Postgres.User.Username() == p.Login && postgres.Classify(err) == mssql.Login {
			fix = ownLoginFix
		}
		return false, fmt.Errorf("cannot use PostgreSQL at %s: %w\nFix: %s", db.Address, err, fix)
	}
	p.Poll = true
	if err := p.readInfobase(ctx, db.DB, choice); err != nil {
		return false, err
	}
	return postgres.RoleExists(ctx, db, p.Login)
}
