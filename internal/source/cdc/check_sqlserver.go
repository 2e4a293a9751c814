package cdc

import (
	"context"
	"embed"
	"fmt"
	"strconv"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/source"
	"github.com/apdex-stream/apdex-stream/internal/source/cdc/dba"
	"github.com/apdex-stream/apdex-stream/internal/source/feed"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
)

//go:embed sql/*.sql
var statements embed.FS

func statement(name string) string {
	text, err := statements.ReadFile("sql/" + name + ".sql")
	if err != nil {
		panic(err)
	}
	return string(text)
}

// Checked is what a pipeline asks of SQL Server.
type Checked struct {
	DB     *mssql.DB
	Tables []mssql.Name
	// Columns are those that the processors declare, and Needs tells which others the pipeline uses.
	Columns map[mssql.Name][]string
	Needs   feed.Needs
	// EnablesCapture says that the pipeline may turn capture on by itself.
	EnablesCapture bool
	// Scripts is the folder of the DBA's scripts, for the fixes to name.
	Scripts string
}

// serverCheck is one run of the SQL Server checks.
type serverCheck struct {
	*source.Report
	Checked
	database  mssql.Database
	secondary bool
	// unreadable is set by a finding that a read of sample rows would only repeat.
	unreadable bool
}

// CheckServer checks the server, the database and the tables. It reports whether it could connect, and
// whether it found nothing in the way of reading the tables' rows.
func CheckServer(ctx context.Context, r *source.Report, checked Checked) (connected, readable bool) {
	s := &serverCheck{Report: r, Checked: checked}
	var err error
	if s.database, err = mssql.ReadDatabase(ctx, s.DB); err != nil {
		r.Add(source.Problem, "connection", fmt.Sprintf("cannot use SQL Server at %s: %v", s.DB.Address, err), mssql.ConnectionFix(err))
		return false, false
	}
	r.Pass("connection", "SQL Server at %s", s.DB.Address)
	if s.DB.Exposed {
		r.Add(source.Warning, "encryption", "the connection string turns encryption off, so users' names can be read on the network",
			"take Encrypt out of it; if the server's certificate is then refused, add certificate=FILE or TrustServerCertificate=true")
	}
	s.editionAndLogin(ctx)
	s.agent(ctx)
	instances, captured := s.instances(ctx)
	for _, name := range s.Tables {
		s.table(ctx, name, instances, captured)
	}
	if len(instances) > 0 {
		s.capture(ctx)
		s.retention(ctx)
		s.polling(ctx)
		s.restoreJob(ctx)
	}
	s.log(ctx)
	return true, !s.unreadable
}

// script is the fix for whatever one of the DBA's scripts sets up.
func (s *serverCheck) script(name string) string {
	return fmt.Sprintf("have a sysadmin run %s/%s, which init writes", s.Scripts, name)
}

// unknown records a check that could not run. Only a missing optional right is harmless.
func (s *serverCheck) unknown(check string, err error, grant string) {
	switch mssql.Classify(err) {
	case mssql.Denied, mssql.Missing:
		s.Add(source.Skipped, check, "this login may not look", "to check it, run doctor once with a login that has "+grant)
	default:
		s.Add(source.Warning, check, "could not be checked: "+err.Error(), "run doctor again")
	}
}

// SQL Server's engine editions.
const (
	standardEdition = 2
	expressEdition  = 4
)

func hasCapture(engine int, edition, version string) bool {
	const firstStandardBuild = 4001 // 2016 SP1
	parts := strings.Split(version+"..", ".")
	major, _ := strconv.Atoi(parts[0])
	build, _ := strconv.Atoi(parts[2])
	return engine != expressEdition && !strings.HasPrefix(edition, "Web") &&
		(engine != standardEdition || major > 13 || major == 13 && build >= firstStandardBuild)
}

// Edition returns the server's edition and version, and whether that has change data capture.
func Edition(ctx context.Context, db *mssql.DB) (name string, captures bool, _ error) {
	var (
		engine           int
		edition, version string
	)
	err := db.QueryRowContext(ctx, statement("server")).Scan(&engine, &edition, &version, new(string), new(int), new(int), new(string))
	return edition + " " + version, hasCapture(engine, edition, version), err
}

func (s *serverCheck) editionAndLogin(ctx context.Context) {
	var (
		engine, sysadmin, owner         int
		edition, version, login, access string
	)
	err := s.DB.QueryRowContext(ctx, statement("server")).Scan(&engine, &edition, &version, &login, &sysadmin, &owner, &access)
	if err != nil {
		s.unknown("edition", err, "VIEW SERVER STATE")
		return
	}
	s.secondary = access == "READ_ONLY"

	if name := edition + " " + version; hasCapture(engine, edition, version) {
		s.Pass("edition", "%s", name)
	} else {
		s.Add(source.Problem, "edition", name+" has no change data capture",
			"replace mssql_cdc by onec_poll, which needs none; or move to Standard or Enterprise edition. Standard has it from 2016 SP1 (13.0.4001)")
	}

	switch powerful := sysadmin == 1 || owner == 1; {
	case s.EnablesCapture && !powerful:
		s.Add(source.Problem, "login", login+" may not enable capture, as the pipeline file asks",
			"add it to db_owner; or take the setting out, and "+s.script(dba.Enable))
	case !s.EnablesCapture && powerful:
		s.Add(source.Warning, "login", login+" can change the infobase, and the pipeline only needs to read it",
			"use the login that "+s.Scripts+"/enable.sql creates")
	default:
		s.Pass("login", "%s", login)
	}
}
