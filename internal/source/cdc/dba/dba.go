// Package dba writes the T-SQL that a database administrator reviews and runs. The product never
// runs it. Each script is one batch, so that an error at its top stops the rest.
package dba

import (
	"cmp"
	"crypto/sha256"
	"crypto/sha512"
	"embed"
	"fmt"
	"path"
	"strings"
	"text/template"

	"golang.org/x/text/encoding/unicode"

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

// OwnLogin reports whether the login is one that exists for the product alone.
func (p Plan) OwnLogin() bool { return strings.HasPrefix(p.Login, LoginPrefix) }

// SID returns the login's id. It is the same on every replica, so the database's user fits them all.
func (p Plan) SID() string {
	digest := sha256.Sum256([]byte("apdex-stream login " + strings.ToLower(p.Login)))
	return fmt.Sprintf("0x%X", digest[:16])
}

// PasswordHash returns the password as CREATE LOGIN takes it with HASHED, so that the scripts hold no
// secret. The salt is fixed, for init to write the same script twice; the password is random.
func (p Plan) PasswordHash() (string, error) {
	salt := sha256.Sum256([]byte(p.Database + "\x00" + p.Login))
	return hashPassword(p.Password, salt[:4])
}

// hashPassword gives the form of SQL Server 2012, which later versions accept.
func hashPassword(password string, salt []byte) (string, error) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().Bytes([]byte(password))
	return fmt.Sprintf("0x0200%X%X", salt, sha512.Sum512(append(wide, salt...))), err
}
