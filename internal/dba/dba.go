// Package dba writes the T-SQL that a database administrator reviews and runs. The product never
// runs it. Each script is one batch, so that an error at its top stops the rest.
package dba

import (
	"embed"
	"strings"
	"text/template"

	"github.com/apdex-stream/apdex-stream/internal/mssql"
)

const (
	// Role is the database role that holds the readers' grants.
	Role = "apdex_stream_reader"
	// LoginPrefix, followed by the domain, is the login's default name.
	LoginPrefix = "apdex_stream_"
	// instancePrefix marks the capture instances that remove.sql may drop.
	instancePrefix = "apdex_"
)

// The scripts, by file name.
const (
	Enable     = "enable.sql"
	RestoreJob = "restore-job.sql"
	Remove     = "remove.sql"
	// InitGrants is what init itself needs.
	InitGrants = "init-grants.sql"
)

//go:embed *.sql
var files embed.FS

// Plan is what the scripts are about.
type Plan struct {
	Database string
	Login    string
	// Tables have no X1 suffix.
	Tables []mssql.Name
}

// Job returns the name of the Agent job. There is one for each database, whatever reads it.
func (p Plan) Job() string {
	const maxName = 128
	name := []rune("apdex-stream: restore capture in " + p.Database)
	return string(name[:min(len(name), maxName)])
}

// OwnLogin reports whether the login is one that exists for the product alone.
func (p Plan) OwnLogin() bool { return strings.HasPrefix(p.Login, LoginPrefix) }

// Script returns the text of the named script.
func (p Plan) Script(name string) (string, error) {
	script, err := template.New(name).Funcs(template.FuncMap{
		"name":   mssql.Quote,
		"text":   mssql.Literal,
		"role":   func() string { return Role },
		"prefix": func() string { return instancePrefix },
		"include": func(name string) (string, error) {
			text, err := p.Script(name)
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
