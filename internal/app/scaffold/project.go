// Package scaffold makes the files of a new domain, and the words that tell what to do with them.
package scaffold

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // Windows has no zone files

	"github.com/microsoft/go-mssqldb/msdsn"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/onec/discover"
	"github.com/apdex-stream/apdex-stream/internal/source/cdc/dba"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
)

// A domain's name goes unescaped into file names, variables, a login, and Kafka's topics.
var domainName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,62}$`)

// Project is what the files are made from. Its exported methods serve the templates.
type Project struct {
	Domain string
	Base   *discover.Infobase
	// Mirror is set for an ordinary table, and Created once ClickHouse has its copy.
	Mirror  *mssql.Table
	Created bool
	// Template says that Base is made up.
	Template bool
	// Kafka, Poll and Export, which is a folder, choose the source. With none it is change data capture.
	Kafka, Poll bool
	Export      string
	TimeZone    string
	// Login is the login that the pipeline will use. Its Password is empty when not known.
	Login, Password string
	// Secrets is the file that gets the login's connection string. Exported says that the environment has one too.
	Secrets  string
	Exported bool
	// Connection is how init reached the server, and is zero for a template.
	Connection msdsn.Config
	// Postgres takes its place on PostgreSQL.
	Postgres *url.URL
	// DSNSuffix ends the name of the variable that has the connection string.
	DSNSuffix string
	// Dir is the folder that gets the files.
	Dir string
	// Windows spells commands and paths for PowerShell.
	Windows bool
}

// CheckDomain refuses a name that could not stand everywhere that a domain's does.
func CheckDomain(name string) error {
	if !domainName.MatchString(name) || strings.HasSuffix(name, "_benthos_test") {
		return fmt.Errorf("the domain %q names files and environment variables too: "+
			"use up to 63 Latin letters, digits, - and _, starting with a letter, such as orders, in --domain", name)
	}
	return nil
}

// ScriptsPath returns the folder of the T-SQL scripts.
func (p Project) ScriptsPath() string { return dba.Folder(p.Domain) }

// PipelinePath returns the path of the pipeline file.
func (p Project) PipelinePath() string { return "pipelines/" + p.Domain + ".yaml" }

// ConnectorPath returns the path of the Debezium connector's configuration.
func (p Project) ConnectorPath() string { return "debezium/" + p.Domain + ".json" }

// Variable returns the name of one of the domain's environment variables.
func (p Project) Variable(suffix string) string {
	return strings.ToUpper(strings.ReplaceAll(p.Domain, "-", "_")) + "_" + suffix
}

// The endings of the variables that init looks for a connection string in.
const (
	SQLServerSuffix = "MSSQL_DSN"
	PostgresSuffix  = "POSTGRES_DSN"
)

// Suffix returns DSNSuffix, or SQL Server's if that is not set.
func (p Project) Suffix() string { return cmp.Or(p.DSNSuffix, SQLServerSuffix) }

// Reference returns a variable as a pipeline file refers to it.
func (p Project) Reference(suffix string) string { return "${" + p.Variable(suffix) + "}" }

// Unset returns the command that removes a variable from the shell.
func (p Project) Unset(suffix string) string {
	if p.Windows {
		return "Remove-Item Env:" + p.Variable(suffix)
	}
	return "unset " + p.Variable(suffix)
}

// Native returns a path as the user's shell spells it.
func (p Project) Native(path string) string {
	if p.Windows {
		return strings.ReplaceAll(path, "/", `\`)
	}
	return path
}

// Grants returns the T-SQL that gives a login what init needs.
func (Project) Grants() (string, error) { return dba.Plan{Login: "USER"}.Script(dba.InitGrants) }

// IncludeList returns Debezium's patterns for the tables and their X1 twins.
func (p Project) IncludeList() string {
	var patterns []string
	for _, t := range p.Base.Tables() {
		patterns = append(patterns, regexp.QuoteMeta(t.Schema+"."+t.Name)+"(X1)?")
	}
	return strings.Join(patterns, ",")
}

// Example returns the unit test's source value for a field of onec_apdex, as YAML.
func (p Project) Example(key string) string {
	return map[string]string{
		"operation":   "AQIDBAUGBwgJCgsMDQ4PEA== # the bytes 1 to 16",
		"started_at":  "'63904069798500' # milliseconds since the year 1",
		"session":     "'42'",
		"duration":    "'2.345'",
		"weight":      "'1'",
		"comment":     `'{"КонфВер":"3.0.1.5"}'`,
		"recorded_at": fmt.Sprintf("'%d-01-15T10:30:01'", 2026+p.Base.YearOffset),
		"user":        "Иванов",
		"failed":      "AA==",
		"name":        "ПроведениеЗаказа",
		"priority":    "'0'",
		"target":      "'1.50'",
		"per_unit":    "AA==",
	}[key]
}

func (p Project) plan() dba.Plan {
	plan := dba.Plan{Database: p.Base.Database, Domain: p.Domain, Login: p.Login}
	// A password that a person chose could be guessed from its hash.
	if madeByInit.MatchString(p.Password) {
		plan.Password = p.Password
	}
	if p.Mirror != nil {
		plan.Tables = []mssql.Name{{Schema: p.Mirror.Name.Schema, Table: change.WithoutTwin(p.Mirror.Name.Table)}}
	}
	for _, t := range p.Base.Tables() {
		plan.Tables = append(plan.Tables, mssql.Name{Schema: t.Schema, Table: t.Name})
	}
	return plan
}

// windowsPath matches a path on a drive or a share, which may be meant for another machine.
var windowsPath = regexp.MustCompile(`^([A-Za-z]:[\\/]|\\\\)`)

// ExportFolder returns a folder as a pipeline file should name it: a service has another working folder.
func ExportFolder(given string) (string, error) {
	// cmd.exe takes the quote of "D:\export\" for a part of the name.
	given = strings.TrimSuffix(strings.TrimSpace(given), `"`)
	switch {
	case given == "" || strings.Contains(given, "${"):
		return "", errors.New("--export takes the folder that 1C exports into, with no ${ in its name")
	case windowsPath.MatchString(given):
		return given, nil
	}
	return filepath.Abs(given)
}

// commonZones stand in for a zone known only by its offsets. Where two agree, the first is taken.
var commonZones = []string{
	"UTC", "Europe/Kaliningrad", "Europe/Moscow", "Europe/Samara", "Asia/Yekaterinburg", "Asia/Omsk", "Asia/Krasnoyarsk",
	"Asia/Irkutsk", "Asia/Yakutsk", "Asia/Vladivostok", "Asia/Magadan", "Asia/Kamchatka",
	"Europe/London", "Europe/Berlin", "Europe/Riga", "Asia/Kolkata",
	"America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles",
}

// LocalZone returns an IANA name for this machine's time zone, or UTC when it finds none.
func LocalZone() string {
	link, _ := os.Readlink("/etc/localtime")
	_, linked, _ := strings.Cut(link, "zoneinfo/")
	return zoneLike(time.Local, time.Now().Year(), os.Getenv("TZ"), linked)
}

// zoneLike goes by offsets, since Windows has its own names for zones and Go does not reveal them.
func zoneLike(local *time.Location, year int, preferred ...string) string {
	offsets := func(zone *time.Location) (all [12]int) {
		for month := range all {
			_, all[month] = time.Date(year, time.Month(month+1), 20, 0, 0, 0, 0, time.UTC).In(zone).Zone()
		}
		return all
	}
	for _, name := range slices.Concat(preferred, commonZones) {
		if zone, err := time.LoadLocation(name); err == nil && name != "" && name != "Local" && offsets(zone) == offsets(local) {
			return name
		}
	}
	return "UTC"
}
