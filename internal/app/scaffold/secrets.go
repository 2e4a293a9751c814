package scaffold

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/microsoft/go-mssqldb/msdsn"

	"github.com/apdex-stream/apdex-stream/internal/app/config/envfile"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/source/postgres"
)

// passwordEnd gives a random text the four kinds of character that a password policy may ask for.
const passwordEnd = "-Az9"

var madeByInit = regexp.MustCompile(`^[A-Z2-7]{26,}` + passwordEnd + `$`)

// account is who a connection string logs in as, and where.
type account struct{ server, user, password string }

func (p Project) account() account {
	if u := p.Postgres; u != nil {
		password, _ := u.User.Password()
		return account{u.Scheme + u.Host, u.User.Username(), password}
	}
	c := p.Connection
	return account{fmt.Sprint(c.Host, "/", c.Instance, ":", c.Port), c.User, c.Password}
}

// accountOf is zero for a value that is no connection string.
func accountOf(dsn string) account {
	var p Project
	if postgres.IsDSN(dsn) {
		p.Postgres, _ = postgres.ParseURL(dsn)
	} else {
		p.Connection, _ = mssql.ParseDSN(dsn)
	}
	return p.account()
}

// ChoosePassword finds the password of the pipeline's login among the connection strings at hand, or
// makes one for a login that is yet to be created. Otherwise it is left to the user.
func (p *Project) ChoosePassword(loginExists bool) error {
	own := p.account()
	if strings.EqualFold(own.user, p.Login) {
		p.Password = own.password
		return nil
	}
	saved, err := envfile.Read(p.Secrets)
	for _, name := range slices.Sorted(maps.Keys(saved)) {
		if other := accountOf(saved[name]); strings.EqualFold(other.user, p.Login) && other.server == own.server {
			p.Password = other.password
			return nil
		}
	}
	if !loginExists && !p.WindowsLogin() {
		p.Password = rand.Text() + passwordEnd
	}
	return err
}

// KnowsLogin reports whether DSN needs nothing filled in.
func (p Project) KnowsLogin() bool { return p.Password != "" || p.Windows && p.WindowsLogin() }

// SaveSecrets puts the pipeline's connection string in place of the one that init was given.
func (p Project) SaveSecrets() error {
	if p.Template || !p.KnowsLogin() {
		return nil
	}
	variables := [][2]string{{p.Suffix(), p.DSN()}}
	if p.Kafka {
		variables = append(variables, [][2]string{
			{"DB_HOST", p.Connection.Host}, {"DB_NAME", p.Base.Database}, {"DB_USER", p.Login}, {"DB_PASSWORD", p.Password},
			{"DB_TRUST_CERTIFICATE", strconv.FormatBool(p.Connection.TrustServerCertificate)},
		}...)
	}
	for _, v := range variables {
		if err := envfile.Set(p.Secrets, p.Variable(v[0]), v[1]); err != nil {
			return err
		}
	}
	return nil
}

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
