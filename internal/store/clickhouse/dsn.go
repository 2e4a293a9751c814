// Package clickhouse connects to the one ClickHouse that holds data, checkpoints and reports.
package clickhouse

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"regexp"
	"strings"
	"time"

	ch "github.com/ClickHouse/clickhouse-go/v2"
)

// DefaultDatabase holds the tables when the address names no database.
const DefaultDatabase = "apdex"

// ErrDSN marks an address that cannot be understood. Its text never repeats the address.
var ErrDSN = errors.New("the ClickHouse address (CLICKHOUSE_DSN, or clickhouse.dsn in config.yaml) is wrong")

// address is a parsed DSN: a directory, or servers.
type address struct {
	scheme  string
	dir     string
	options *ch.Options
	// namesDatabase is false when options has the default one. A foreign server gets none created.
	namesDatabase, foreign bool
}

// String returns the address with no password or parameters, for logs and errors.
func (c Config) String() string {
	a, err := parseDSN(c.DSN)
	switch {
	case err != nil:
		return "(an invalid ClickHouse address)"
	case a.dir != "":
		return "local:" + a.dir
	}
	user := a.options.Auth.Username
	if user != "" {
		user += "@"
	}
	return a.scheme + "://" + user + strings.Join(a.options.Addr, ",") + "/" + a.options.Auth.Database
}

// Validate checks the address without connecting.
func (c Config) Validate() error {
	_, err := parseDSN(c.DSN)
	return err
}

func parseDSN(dsn string) (address, error) {
	dsn = strings.TrimSpace(cmp.Or(dsn, DefaultDSN))
	if scheme, rest, _ := strings.Cut(dsn, ":"); strings.EqualFold(scheme, "local") {
		return parseLocal(rest)
	}
	scheme, rest, _ := strings.Cut(dsn, "://")
	scheme = strings.ToLower(scheme)
	ports, ok := defaultPorts[scheme]
	if !ok {
		return address{}, fmt.Errorf("%w: it must begin with clickhouse://, http:// or https://, or be local:DIR", ErrDSN)
	}
	user, password, rest := cutCredentials(rest)
	rest, rawQuery, _ := strings.Cut(rest, "?")
	if strings.ContainsAny(rest, "# \t") || strings.Contains(rawQuery, " #") {
		return address{}, errComment
	}
	rest = strings.TrimRight(rest, "/")
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return address{}, fmt.Errorf("%w: its parameters are not URL-encoded", ErrDSN)
	}
	files := tlsFiles{take(query, "tls_ca_file"), take(query, "tls_cert_file"), take(query, "tls_key_file")}
	if scheme == "https" || files != (tlsFiles{}) {
		query.Set("secure", "true")
	}
	options, err := ch.ParseDSN(scheme + "://" + rest + "?" + query.Encode())
	if err != nil {
		// The driver's text may quote a piece of a password that was cut in the wrong place.
		return address{}, fmt.Errorf("%w: expected %s://user:password@host:port/database?name=value, with parameters that clickhouse-go accepts", ErrDSN, scheme)
	}
	options.Auth.Username = cmp.Or(options.Auth.Username, user)
	options.Auth.Password = cmp.Or(options.Auth.Password, password)
	if err := checkDatabase(options.Auth.Database); err != nil && !query.Has("database") {
		return address{}, err
	}
	if _, inPath, _ := strings.Cut(rest, "/"); inPath != "" && query.Has("database") && inPath != query.Get("database") {
		return address{}, fmt.Errorf("%w: it names one database after the host, and another in ?database=; keep one", ErrDSN)
	}
	namesDatabase := options.Auth.Database != ""
	options.Auth.Database = cmp.Or(options.Auth.Database, DefaultDatabase)
	options.DialTimeout = cmp.Or(options.DialTimeout, 10*time.Second)
	port := ports.plain
	if options.TLS != nil {
		port = ports.secure
		if err := files.load(options.TLS); err != nil {
			return address{}, fmt.Errorf("%w: %w", ErrDSN, err)
		}
	}
	for i, server := range options.Addr {
		if _, _, err := net.SplitHostPort(server); err != nil {
			options.Addr[i] = net.JoinHostPort(strings.Trim(server, "[]"), port)
		}
	}
	return address{scheme: scheme, options: options, namesDatabase: namesDatabase}, nil
}

var errComment = fmt.Errorf("%w: it has a space or a # after the host or the folder; if that is a comment, move it to a line of its own", ErrDSN)

func parseLocal(text string) (address, error) {
	dir, parameters, hasParameters := strings.Cut(strings.TrimSpace(text), "?")
	database, namesDatabase := strings.CutPrefix(parameters, "database=")
	switch {
	case dir == "":
		return address{}, fmt.Errorf("%w: local: needs a folder, as in local:data", ErrDSN)
	case strings.Contains(text, " # "):
		return address{}, errComment
	case hasParameters && !namesDatabase:
		return address{}, fmt.Errorf("%w: the only parameter of local: is ?database=NAME", ErrDSN)
	case strings.HasPrefix(dir, "//") && !strings.HasPrefix(dir, "///"):
		return address{}, fmt.Errorf("%w: local: takes no //; write local:data for a folder here, or local:/var/data for a full path", ErrDSN)
	case strings.HasPrefix(dir, "~/"):
		home, err := os.UserHomeDir()
		if err != nil {
			return address{}, fmt.Errorf("%w: %w", ErrDSN, err)
		}
		dir = home + dir[1:]
	}
	options := &ch.Options{Auth: ch.Auth{Database: cmp.Or(database, DefaultDatabase)}}
	return address{dir: dir, namesDatabase: database != "", options: options}, checkDatabase(database)
}

var plainName = regexp.MustCompile(`^[\pL\pN_.-]*$`)

// checkDatabase keeps a slip of the hand from creating and filling another database.
func checkDatabase(name string) error {
	if plainName.MatchString(name) {
		return nil
	}
	return fmt.Errorf("%w: the name of the database may hold only letters, digits, _, - and dots; parameters follow a ?", ErrDSN)
}

var defaultPorts = map[string]struct{ plain, secure string }{
	"clickhouse": {"9000", "9440"},
	"tcp":        {"9000", "9440"},
	"http":       {"8123", "8443"},
	"https":      {"8123", "8443"},
}

// cutCredentials splits at the last @, so that a password may hold @, #, / or ? as typed. An @ in
// the value of a parameter that follows a well-formed host is left alone.
func cutCredentials(s string) (user, password, rest string) {
	end := len(s)
	if base, query, ok := strings.Cut(s, "?"); ok && strings.Contains(query, "=") {
		if u, err := url.Parse("//" + base); err == nil && u.Fragment == "" && strings.Index(query, "=") < strings.Index(query, "@") {
			end = len(base)
		}
	}
	at := strings.LastIndex(s[:end], "@")
	if at < 0 {
		return "", "", s
	}
	user, password, _ = strings.Cut(s[:at], ":")
	return unescape(user), unescape(password), s[at+1:]
}

func unescape(s string) string {
	if plain, err := url.PathUnescape(s); err == nil {
		return plain
	}
	return s
}

func take(query url.Values, name string) string {
	defer query.Del(name)
	return query.Get(name)
}

type tlsFiles struct{ ca, cert, key string }

func (f tlsFiles) load(config *tls.Config) error {
	if f.ca != "" {
		pem, err := os.ReadFile(f.ca)
		if err != nil {
			return fmt.Errorf("tls_ca_file: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM([]byte(strings.TrimPrefix(string(pem), "\ufeff"))) {
			return fmt.Errorf("tls_ca_file: %s holds no PEM certificate", f.ca)
		}
	}
	if f.cert != "" || f.key != "" {
		pair, err := tls.LoadX509KeyPair(f.cert, f.key)
		if err != nil {
			return fmt.Errorf("tls_cert_file and tls_key_file: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return nil
}

func isLoopback(server string) bool {
	host, _, _ := net.SplitHostPort(server)
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

// DefaultDSN is the address used when neither config.yaml nor CLICKHOUSE_DSN gives one.
const DefaultDSN = "local:data"

// Config is the `clickhouse` section of config.yaml.
type Config struct {
	// DSN is clickhouse://..., http(s)://... or local:DIR.
	DSN string `yaml:"dsn"`
	// Cluster, when set, makes new tables replicated and runs migrations ON CLUSTER.
	Cluster string `yaml:"cluster"`

	only   string
	domain *string
}

// For returns the Config of a domain's pipeline: among several servers, it leads to the one that the
// domain's writers use.
func (c Config) For(domain string) Config {
	c.domain = &domain
	return c
}

// Servers returns a Config for each server that the address lists, in its order.
func (c Config) Servers() []Config {
	a, err := parseDSN(c.DSN)
	if err != nil || a.dir != "" {
		return []Config{c}
	}
	servers := make([]Config, len(a.options.Addr))
	for i, server := range a.options.Addr {
		servers[i] = Config{DSN: c.DSN, Cluster: c.Cluster, only: server, domain: c.domain}
	}
	return servers
}
