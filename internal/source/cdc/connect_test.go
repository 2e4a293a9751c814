package cdc_test

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/tests/standin"
)

const password = `p@ss#w;or"d1`

func tableName(t *testing.T, text string) mssql.Name {
	name, err := mssql.ParseName(text)
	require.NoError(t, err)
	return name
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// reader returns the address for a login that has only the rights which the manual asks for.
func (r *rig) reader() string {
	login := "reader_" + r.src.Name
	r.src.Exec(`CREATE LOGIN ` + mssql.Quote(login) + ` WITH PASSWORD = '` + password + `'`)
	r.src.Exec(`CREATE USER reader FOR LOGIN ` + mssql.Quote(login) + `; GRANT SELECT ON SCHEMA::dbo TO reader; GRANT SELECT ON SCHEMA::cdc TO reader`)
	return r.src.DSNAs(login, password)
}

func TestAMistakeInTheSetUpEndsTheFirstStartWithItsFix(t *testing.T) {
	t.Parallel()
	for fix, spoil := range map[string]func(r *rig){
		"check the user and the password": func(r *rig) { r.config.DSN = r.src.DSNAs("nobody", password) },
		"check the database's name":       func(r *rig) { r.config.DSN = strings.Replace(r.config.DSN, r.src.Name, "missing", 1) },
		"check its name in `tables`":      func(r *rig) { r.config.Tables[0].Table = "_Reg]; DROP TABLE _Reg --" },
		"it has part, id, v":              func(r *rig) { r.mapped = []string{"_Fld1"} },
		"run EXEC sys.sp_cdc_enable_db":   func(r *rig) { r.src.Exec(`EXEC sys.sp_cdc_disable_db`) },
		"schema cdc": func(r *rig) {
			r.config.DSN = r.reader()
			r.src.Exec(`REVOKE SELECT ON SCHEMA::cdc FROM reader`)
		},
		"run EXEC sys.sp_cdc_enable_table @source_schema = N'dbo', @source_name = N'bare'": func(r *rig) {
			r.src.Exec(`CREATE TABLE dbo.bare (id int NOT NULL PRIMARY KEY)`)
			r.config.Tables[0].Table = "bare"
		},
		"takes db_owner": func(r *rig) {
			r.src.Exec(`CREATE TABLE dbo.bare (id int NOT NULL PRIMARY KEY)`)
			r.config.Tables[0].Table, r.config.EnableCapture, r.config.DSN = "bare", true, r.reader()
		},
	} {
		t.Run(fix, func(t *testing.T) {
			r := newRig(t)
			spoil(r)
			p := r.start()
			require.ErrorContains(t, p.failure(), fix)
			assert.NotContains(t, p.err.Error()+p.logged(), "p@ss")
		})
	}
}

func TestCaptureIsEnabledForTheDatabaseWhenAllowed(t *testing.T) {
	r := newRig(t)
	r.src.Exec(`EXEC sys.sp_cdc_disable_db`)
	r.insert(1, 2)
	r.config.EnableCapture = true
	r.start()
	r.converge()
	r.insert(3, 3)
	r.converge()
}

func TestReadingGoesOnAfterTheServerWasAwayOrSilent(t *testing.T) {
	r := newRig(t, standin.Russian())
	r.config.QueryTimeout = 2 * time.Second
	p := r.follow()
	c := r.src.Control()
	c.SetState("RESTORING")
	c.Server.CutConnections()
	p.waitsFor("SQL Server at")
	c.SetState("ONLINE")
	c.Server.Inject(standin.Fault{Table: changeTable, Hang: true})
	r.insert(1, 2)
	r.converge()
	assert.Equal(t, []string{"c 1:row 1", "c 2:row 2"}, r.story())
}

func TestADomainLoginWorksOverVerifiedTLS(t *testing.T) {
	r := newRig(t, standin.RequireTLS())
	server := r.src.Control().Server
	server.AddLogin(`CORP\apdex`, password)
	r.src.Exec(`CREATE USER apdex FOR LOGIN [CORP\apdex]; GRANT SELECT ON SCHEMA::dbo TO apdex; GRANT SELECT ON SCHEMA::cdc TO apdex`)
	address, err := url.Parse(r.src.DSN())
	require.NoError(t, err)
	r.config.DSN = `sqlserver://CORP\apdex:` + password + "@" + address.Host + "?database=" + r.src.Name + "&encrypt=true"
	require.ErrorContains(t, r.start().failure(), "certificate=FILE")

	authority := filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(authority, server.CertificatePEM(), 0o600))
	r.config.DSN += "&certificate=" + url.QueryEscape(authority)
	r.insert(1, 2)
	r.follow()
}
