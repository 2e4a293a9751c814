package mssql

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/microsoft/go-mssqldb/msdsn"
)

// The driver splits a connection string at the first @, # or ; it meets, and then quotes pieces of
// the password in its errors as a host or a port. So the string is taken apart here, the way a
// person meant it, and handed over escaped.

const (
	urlScheme = "sqlserver://"
	// packetSize is the largest multiple of 512 that an encrypted connection allows.
	packetSize = 15872
)

var (
	urlAddress = regexp.MustCompile(`^(\[[0-9A-Fa-f:.]+\]|[\pL\pN_.-]+)(?:\\([\pL\pN_$]+))?(:\d+)?(?:/([\pL\pN_$]*))?(?:\?([A-Za-z][\w +%]*=.*))?$`)
	adoKey     = regexp.MustCompile(`^\s*([A-Za-z][A-Za-z ]{2,})=[ \t]*`)

	errDSNForm = errors.New("the connection string is not understood: write sqlserver://user:password@host:1433?database=NAME " +
		"or Server=host;Database=NAME;User ID=user;Password=\"password\"")
)

// ParseDSN reads a sqlserver:// URL or an ADO or ODBC connection string. The password needs no
// escaping, and no error quotes it.
func ParseDSN(dsn string) (msdsn.Config, error) {
	dsn = strings.TrimSpace(strings.TrimPrefix(dsn, "\ufeff"))
	escape := escapeADO
	if len(dsn) >= len(urlScheme) && strings.EqualFold(dsn[:len(urlScheme)], urlScheme) {
		dsn, escape = dsn[len(urlScheme):], escapeURL
	}
	escaped, ok := escape(dsn)
	if !ok {
		return msdsn.Config{}, errDSNForm
	}
	config, err := msdsn.Parse(escaped)
	if err != nil {
		return msdsn.Config{}, fmt.Errorf("connection string: %w", err)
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

func escapeURL(rest string) (string, bool) {
	u := url.URL{Scheme: "sqlserver"}
	address := urlAddress.FindStringSubmatch(rest)
	for i := 0; address == nil && i < len(rest); i++ {
		if rest[i] != '@' {
			continue
		}
		address = urlAddress.FindStringSubmatch(rest[i+1:])
		user, password, _ := strings.Cut(rest[:i], ":")
		u.User = url.UserPassword(unescape(url.PathUnescape, user), unescape(url.PathUnescape, password))
	}
	if address == nil {
		return "", false
	}
	u.Host = address[1] + address[3]
	if instance := address[2] + address[4]; instance != "" {
		u.Path = "/" + instance
	}
	query := url.Values{}
	for pair := range strings.SplitSeq(address[5], "&") {
		if key, value, ok := strings.Cut(pair, "="); ok {
			query.Set(unescape(url.QueryUnescape, key), unescape(url.QueryUnescape, value))
		}
	}
	u.RawQuery = query.Encode()
	return u.String(), true
}

// unescape takes text that is not valid percent-encoding literally.
func unescape(decode func(string) (string, error), text string) string {
	if decoded, err := decode(text); err == nil {
		return decoded
	}
	return text
}

func escapeADO(rest string) (string, bool) {
	var out strings.Builder
	rest = strings.TrimPrefix(rest, "odbc:")
	for rest != "" {
		match := adoKey.FindStringSubmatch(rest)
		if match == nil {
			return "", false
		}
		key := strings.ToLower(strings.TrimSpace(match[1]))
		value, after, quoted := cutQuoted(rest[len(match[0]):])
		if !quoted {
			value, after = cutBare(rest[len(match[0]):], key == "password" || key == "pwd")
		}
		out.WriteString(key + `="` + strings.ReplaceAll(value, `"`, `""`) + `";`)
		rest = strings.TrimLeft(after, "; \t\r\n")
	}
	return out.String(), out.Len() > 0
}

// cutQuoted cuts off a whole value in "", ” or {}, inside which the closing mark is doubled.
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
		if text[i] == ';' && (!password || i == len(text)-1 || adoKey.MatchString(text[i+1:])) {
			return strings.TrimSpace(text[:i]), text[i+1:]
		}
	}
	return strings.TrimSpace(text), ""
}
