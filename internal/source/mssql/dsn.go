package mssql

import (
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/microsoft/go-mssqldb/msdsn"
)

// The driver splits a connection string at the first @, # or ; it meets, and then quotes pieces of
// the password in its errors as a host or a port. So the string is taken apart here, the way a
// person meant it, and handed over escaped.

const (
	urlScheme  = "sqlserver://"
	jdbcScheme = "jdbc:sqlserver://"
	// packetSize is the largest multiple of 512 that an encrypted connection allows.
	packetSize = 15872
)

var (
	urlAddress = regexp.MustCompile(`^(\[[0-9A-Fa-f:.]+\]|[\pL\pN_.-]+)(?:\\([\pL\pN_$]+))?([:,]\d+)?(?:/([\pL\pN_$]*))?(?:\?([A-Za-z][\w +%]*=.*))?$`)
	adoKey     = regexp.MustCompile(`^[;\s]*([A-Za-z][A-Za-z _-]{2,})=[ \t]*`)

	errDSNForm = errors.New("the connection string is not understood: write sqlserver://user:password@host:1433?database=NAME " +
		"or Server=host;Database=NAME;User ID=user;Password=\"password\"")
)

// ParseDSN reads a sqlserver:// URL or an ADO, ODBC or JDBC connection string. The password needs no
// escaping, and no error quotes it. The result's Parameters are the settings that were given.
func ParseDSN(dsn string) (msdsn.Config, error) {
	given, err := readSettings(strings.TrimSpace(strings.TrimPrefix(dsn, "\ufeff")))
	if errors.Is(err, errDSNForm) {
		return msdsn.Config{}, err
	}
	var config msdsn.Config
	if err == nil {
		config, err = given.config()
	}
	if err != nil {
		return msdsn.Config{}, fmt.Errorf("the connection string cannot be used: %w", err)
	}
	if config.Database == "" {
		return msdsn.Config{}, errors.New("the connection string names no database: add ?database=NAME to a URL, or ;Database=NAME")
	}
	if _, set := config.Parameters[msdsn.AppName]; !set {
		config.AppName = "apdex-stream"
	}
	if config.PacketSize == 0 {
		config.PacketSize = packetSize
	}
	// Values are decoded by column type, from the form in which the server sends them.
	config.Encoding = msdsn.EncodeParameters{Timezone: time.UTC}
	config.LogFlags = 0
	return config, nil
}

func readSettings(dsn string) (settings, error) {
	s := settings{}
	switch lower := strings.ToLower(dsn); {
	case strings.HasPrefix(lower, urlScheme):
		return s, s.readURL(dsn[len(urlScheme):])
	case strings.HasPrefix(lower, jdbcScheme):
		return s, s.readADO("Server=" + dsn[len(jdbcScheme):])
	}
	return s, s.readADO(strings.TrimPrefix(dsn, "odbc:"))
}

func (s settings) config() (msdsn.Config, error) {
	if err := s.settle(); err != nil {
		return msdsn.Config{}, err
	}
	full := maps.Clone(s)
	full.secure()
	delete(full, msdsn.Certificate)
	var escaped strings.Builder
	for key, value := range full {
		escaped.WriteString(key + `="` + strings.ReplaceAll(value, `"`, `""`) + `";`)
	}
	config, err := msdsn.Parse(escaped.String())
	if path := s[msdsn.Certificate]; err == nil && path != "" && config.TLSConfig != nil {
		config.TLSConfig.RootCAs, err = readAuthority(path)
	}
	config.Parameters = s
	return config, err
}

func (s settings) readURL(rest string) error {
	address := urlAddress.FindStringSubmatch(rest)
	for i := 0; address == nil && i < len(rest); i++ {
		if rest[i] != '@' {
			continue
		}
		address = urlAddress.FindStringSubmatch(rest[i+1:])
		user, password, _ := strings.Cut(rest[:i], ":")
		s[msdsn.UserID], s[msdsn.Password] = unescape(url.PathUnescape, user), unescape(url.PathUnescape, password)
	}
	if address == nil {
		return errDSNForm
	}
	s[msdsn.Server], s[instanceSetting] = address[1]+address[3], address[2]+address[4]
	for pair := range strings.FieldsFuncSeq(address[5], func(r rune) bool { return r == '&' }) {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			return errors.New("a part of it after & has no =; in a password there, write & as %26")
		}
		if err := s.put(unescape(url.QueryUnescape, key), unescape(url.QueryUnescape, value)); err != nil {
			return err
		}
	}
	return nil
}

// unescape takes text that is not valid percent-encoding literally.
func unescape(decode func(string) (string, error), text string) string {
	if decoded, err := decode(text); err == nil {
		return decoded
	}
	return text
}

func (s settings) readADO(rest string) error {
	for {
		match := adoKey.FindStringSubmatch(rest)
		if match == nil {
			return errDSNForm
		}
		key := strings.TrimSpace(match[1])
		value, after, quoted := cutQuoted(rest[len(match[0]):])
		if !quoted {
			value, after = cutBare(rest[len(match[0]):], plain(key) == "password" || plain(key) == "pwd")
		}
		if err := s.put(key, value); err != nil || ended(after) {
			return err
		}
		rest = after
	}
}

func ended(rest string) bool { return strings.Trim(rest, "; \t\r\n") == "" }

// cutQuoted cuts off a whole value in double quotes, single quotes or braces, inside which the closing mark is doubled.
func cutQuoted(text string) (value, rest string, ok bool) {
	if text == "" || !strings.Contains(`"'{`, text[:1]) {
		return "", "", false
	}
	mark := strings.Replace(text[:1], "{", "}", 1)
	for i := 1; i < len(text); i++ {
		switch {
		case strings.HasPrefix(text[i:], mark+mark):
			i++
		case text[i] == mark[0]:
			rest = strings.TrimSpace(text[i+1:])
			return strings.ReplaceAll(text[1:i], mark+mark, mark), rest, rest == "" || rest[0] == ';'
		}
	}
	return "", "", false
}

// cutBare cuts at the first semicolon. In a password, only one that a setting follows counts.
func cutBare(text string, password bool) (value, rest string) {
	for i := range len(text) {
		if text[i] == ';' && (!password || ended(text[i:]) || adoKey.MatchString(text[i+1:])) {
			return strings.TrimSpace(text[:i]), text[i+1:]
		}
	}
	return strings.TrimSpace(text), ""
}

// secure fills in what the settings leave unsaid of encryption. All is encrypted, and the server's
// certificate is checked unless nothing leaves this machine. As in Microsoft's drivers, a connection
// that declines encryption checks nothing.
func (s settings) secure() {
	encrypt, stated := s[msdsn.Encrypt]
	declined := slices.Contains([]string{"false", "f", "no", "0", "optional"}, strings.ToLower(encrypt))
	if !stated {
		s[msdsn.Encrypt] = "true"
	}
	_, trustStated := s[msdsn.TrustServerCertificate]
	local := loopback(s[msdsn.Server]) && loopback(s[msdsn.FailoverPartner])
	if !trustStated && s[msdsn.Certificate]+s[msdsn.ServerCertificate] == "" && (declined || !stated && local) {
		s[msdsn.TrustServerCertificate] = "true"
	}
}

func loopback(server string) bool {
	host, _, _ := strings.Cut(strings.ToLower(server), `\`)
	return slices.Contains([]string{"", ".", "(local)", "localhost"}, host) || net.ParseIP(host).IsLoopback()
}

// Exposed reports whether a connection's rows cross a network in the clear.
func Exposed(config msdsn.Config) bool {
	return !loopback(config.Host) && config.Encryption != msdsn.EncryptionRequired && config.Encryption != msdsn.EncryptionStrict
}

// readAuthority reads PEM or DER. The driver goes by the file's extension, and refuses Windows's .cer and .crt.
func readAuthority(path string) (*x509.CertPool, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("its setting certificate: %w", err)
	}
	pool := x509.NewCertPool()
	if pool.AppendCertsFromPEM(content) {
		return pool, nil
	}
	certificate, err := x509.ParseCertificate(content)
	if err != nil {
		return nil, fmt.Errorf("its setting certificate names %s, which is not a certificate in PEM or DER", path)
	}
	pool.AddCert(certificate)
	return pool, nil
}
