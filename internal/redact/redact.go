// Package redact keeps passwords out of logs, errors and pages.
//
// Drivers quote connection strings in their errors in ways that nobody can list, so there are two
// defences: the secrets of every loaded file are remembered and hidden wherever they appear, and
// anything shaped like a password in a connection string is hidden too.
package redact

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

// Mask stands in for a secret.
const Mask = "***"

// minLength is the shortest secret that is hidden outside a connection string. Hiding "sa" or "1"
// everywhere would garble each message, and give the secret away by doing so.
const minLength = 6

var (
	// In free text a password ends at white space. It may hold @, so the last one ends it.
	urlInText     = regexp.MustCompile(`(://[^\s:/@]*:)\S+@`)
	keywordInText = regexp.MustCompile(`(?i)\b((?:password|pwd)\s*=\s*)(?:\{(?:[^}]|\}\})*\}|"(?:[^"]|"")*"|[^\s;&]+)`)

	// In a value known to be one connection string, it may hold spaces too.
	inDSN = []*regexp.Regexp{
		regexp.MustCompile(`(?s)^\s*[\w+]+://[^:/]*:(.+)@`),
		regexp.MustCompile(`(?i)[?&](?:password|pwd)=([^&]+)`),
		regexp.MustCompile(`(?i)(?:^|[;:])\s*(?:password|pwd)\s*=\s*(?:\{((?:[^}]|\}\})*)\}|"((?:[^"]|"")*)"|([^;]+))`),
	}
)

var known struct {
	sync.RWMutex
	secrets []string // longest first, so that one which contains another is hidden whole
}

// Remember makes Text hide secret from now on, also in its escaped forms.
func Remember(secret string) {
	if len(secret) < minLength {
		return
	}
	quoted := strconv.Quote(secret)
	forms := []string{secret, quoted[1 : len(quoted)-1], url.QueryEscape(secret)}
	if decoded, err := url.PathUnescape(secret); err == nil && len(decoded) >= minLength {
		forms = append(forms, decoded)
	}
	known.Lock()
	defer known.Unlock()
	for _, form := range forms {
		if !slices.Contains(known.secrets, form) {
			known.secrets = append(known.secrets, form)
		}
	}
	slices.SortFunc(known.secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
}

// RememberDSN remembers the password in a connection string, if it is one and has one.
func RememberDSN(dsn string) {
	for _, pattern := range inDSN {
		if from, to, ok := passwordIn(dsn, pattern); ok {
			Remember(strings.TrimSpace(dsn[from:to]))
		}
	}
}

// DSN returns a value that may be a connection string without its password.
func DSN(dsn string) string {
	for _, pattern := range inDSN {
		if from, to, ok := passwordIn(dsn, pattern); ok {
			dsn = dsn[:from] + Mask + dsn[to:]
		}
	}
	return dsn
}

// passwordIn returns the bounds of whichever group of the pattern matched.
func passwordIn(dsn string, pattern *regexp.Regexp) (from, to int, ok bool) {
	bounds := pattern.FindStringSubmatchIndex(dsn)
	for i := 2; i < len(bounds); i += 2 {
		if bounds[i] >= 0 {
			return bounds[i], bounds[i+1], true
		}
	}
	return 0, 0, false
}

// Text returns s with no password in it.
func Text(s string) string {
	known.RLock()
	for _, secret := range known.secrets {
		s = strings.ReplaceAll(s, secret, Mask)
	}
	known.RUnlock()
	s = urlInText.ReplaceAllString(s, "${1}"+Mask+"@")
	return keywordInText.ReplaceAllString(s, "${1}"+Mask)
}

// Printable keeps users' text from breaking a table, passing for another line, or steering the terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			return ' '
		}
		return r
	}, text)
}
