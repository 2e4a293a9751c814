package discover

import (
	"database/sql"
	"embed"

	"github.com/jackc/pgx/v5/stdlib"

	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/source/postgres"
)

//go:embed sqlserver postgres
var statements embed.FS

// server is a database, and what differs between the two kinds.
type server struct {
	*sql.DB
	// folder has its statements, and mark begins a parameter's number.
	folder, mark string
	classify     func(error) mssql.Class
	// toSee is what a login needs to see the tables.
	toSee, offsetTable string
}

func serverOf(db *sql.DB) server {
	if _, isPostgres := db.Driver().(*stdlib.Driver); isPostgres {
		return server{db, "postgres", "$", postgres.Classify, "", "_yearoffset"}
	}
	return server{db, "sqlserver", "@p", mssql.Classify, ", and give the login VIEW DEFINITION there", "dbo._YearOffset"}
}

func (s server) statement(name string) string {
	text, err := statements.ReadFile(s.folder + "/" + name + ".sql")
	if err != nil {
		panic(err)
	}
	return string(text)
}

// unreadable reports whether err is about one table, not about the connection.
func (s server) unreadable(err error) bool {
	class := s.classify(err)
	return class == mssql.Missing || class == mssql.Denied
}
