package scaffold

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/microsoft/go-mssqldb/msdsn"
)

// carriedOver are the settings of init's connection that the pipeline's must not lose.
var carriedOver = []string{
	msdsn.Encrypt, msdsn.TrustServerCertificate, msdsn.Certificate, msdsn.HostNameInCertificate, msdsn.TLSMin, msdsn.MultiSubnetFailover,
	msdsn.ServerCertificate, msdsn.FailoverPartner, msdsn.FailOverPort, msdsn.ApplicationIntent, msdsn.ServerSpn,
}

// WindowsLogin reports whether the pipeline's login is a Windows account, which has no password of its own.
func (p Project) WindowsLogin() bool { return p.Postgres == nil && strings.Contains(p.Login, `\`) }

// DSN returns the connection string of the pipeline's login, with a placeholder for a password that is not known.
func (p Project) DSN() string {
	if p.Postgres != nil {
		return p.postgresDSN()
	}
	server := p.Connection.Host
	if p.Connection.Instance != "" {
		server += `\` + p.Connection.Instance
	}
	if p.Connection.Port != 0 {
		server += fmt.Sprintf(",%d", p.Connection.Port)
	}
	settings := []string{setting("Server", server), setting("Database", p.Base.Database)}
	for _, key := range carriedOver {
		if value, ok := p.Connection.Parameters[key]; ok {
			settings = append(settings, setting(key, value))
		}
	}
	// With no user, Windows logs in as the account of the process.
	if !p.Windows || !p.WindowsLogin() {
		settings = append(settings, setting("User ID", p.Login), setting("Password", cmp.Or(p.Password, "PASSWORD")))
	}
	return strings.Join(settings, ";")
}

func setting(key, value string) string {
	if strings.ContainsAny(value, `;"'{`) || strings.TrimSpace(value) != value {
		value = `"` + strings.ReplaceAll(value, `"`, `""`) + `"`
	}
	return key + "=" + value
}
