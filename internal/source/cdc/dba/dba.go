// Package dba writes the T-SQL that a database administrator reviews and runs. The product never
// runs it. Each script is one batch, so that an error at its top stops the rest.
package dba

import (
	"cmp"
	"embed"
	"path"
	"strings"
	"text/template"

	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
)

const (
	// Role is the database role that holds the readers' grants.
	Role = "apdex_stream_reader"
	// LoginPrefix, followed by the domain, is the login's default name.
	LoginPrefix = "apdex_stream_"
	// instancePrefix marks the capture instances that remove.sql may drop.
	instancePrefix = "apdex_"
	// listedPrefix begins the name of each extended property of the database that names a table to capture.
	listedPrefix = "apdex-stream:"
)

// The scripts, by file name.
const (
	Enable     = "enable.sql"
	RestoreJob = "restore-job.sql"
	Pause      = "pause.sql"
	Resume     = "resume.sql"
	FreeLog    = "free-log.sql"
	Remove     = "remove.sql"
	// Grant is the only one that polling needs.
	Grant = "grant.sql"
	// InitGrants is what init itself needs.
	InitGrants = "init-grants.sql"
)

// Scripts are those that init writes for a domain that is captured.
var Scripts = []string{Enable, RestoreJob, Pause, Resume, FreeLog, Remove}

//go:embed *.sql parts
var files embed.FS

// Plan is what the scripts are about.
type Plan struct {
	Database string
	Domain   string
	Login    string
	// Password is the login's, if it was made at random. A script holds only its hash.
	Password string
	// Tables have no X1 suffix.
	Tables []mssql.Name
}

// Job returns the name of the Agent job. There is one for each database, whatever reads it.
func (p Plan) Job() string {
	const maxName = 128
	name := []rune("apdex-stream: restore capture in " + p.Database)
	return string(name[:min(len(name), maxName)])
}

// Entry begins the names of the properties that list this domain's tables.
func (p Plan) Entry() string { return listedPrefix + cmp.Or(p.Domain, p.Login) + ":" }

// Script returns the text of the named script.
func (p Plan) Script(name string) (string, error) {
	script, err := template.New(path.Base(name)).Funcs(template.FuncMap{
		"name":   mssql.Quote,
		"text":   mssql.Literal,
		"role":   func() string { return Role },
		"prefix": func() string { return instancePrefix },
		"listed": func() string { return listedPrefix },
		"paused": func() string { return mssql.PausedProperty },
		"include": func(name string) (string, error) {
			text, err := p.Script("parts/" + name)
			return strings.TrimSpace(text), err
		},
	}).ParseFS(files, name)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	err = script.Execute(&text, p)
	return text.String(), err
}

// Folder is where init writes the scripts of a domain.
func Folder(domain string) string { return "sql/" + domain }
