package scaffold

import (
	"crypto/rand"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/app/config/envfile"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
)

// passwordEnd gives a random text the four kinds of character that a password policy may ask for.
const passwordEnd = "-Az9"

var madeByInit = regexp.MustCompile(`^[A-Z2-7]{26,}` + passwordEnd + `$`)

// ChoosePassword finds the password of the pipeline's login among the connection strings at hand, or
// makes one for a login that is yet to be created. Otherwise it is left to the user.
func (p *Project) ChoosePassword(loginExists bool) error {
	if strings.EqualFold(p.Connection.User, p.Login) {
		p.Password = p.Connection.Password
		return nil
	}
	saved, err := envfile.Read(p.Secrets)
	for _, name := range slices.Sorted(maps.Keys(saved)) {
		c, err := mssql.ParseDSN(saved[name])
		if err == nil && strings.EqualFold(c.User, p.Login) && c.Host == p.Connection.Host && c.Port == p.Connection.Port && c.Instance == p.Connection.Instance {
			p.Password = c.Password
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
	variables := [][2]string{{"MSSQL_DSN", p.DSN()}}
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
