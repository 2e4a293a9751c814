// Package envfile sets environment variables from NAME=value files.
package envfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/apdex-stream/apdex-stream/internal/app/config/yamlfile"
	"github.com/apdex-stream/apdex-stream/internal/redact"
)

// Secrets is the name of the file that is read with no flag.
const Secrets = "secrets.env"

// ours holds the values that files have set, which a later reading may replace.
var ours sync.Map

// Inherited reports whether a variable has a value that no file gave it.
func Inherited(name string) bool {
	set, _ := ours.Load(name)
	return os.Getenv(name) != "" && set != os.Getenv(name)
}

// ApplyOver sets the variables in the given files or glob patterns, over those already set. The base file
// need not exist, and gives only the variables that neither the other files nor the environment give.
func ApplyOver(base string, patterns ...string) error {
	variables := map[string]string{}
	if err := read(base, variables); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for name := range variables {
		if Inherited(name) {
			delete(variables, name)
		}
	}
	for _, path := range Expand(patterns) {
		if err := read(path, variables); err != nil {
			return err
		}
	}
	for name, value := range variables {
		redact.RememberDSN(value)
		ours.Store(name, value)
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	return nil
}

var assignment = regexp.MustCompile(`^(?:export\s+)?([\w.]+)\s*=(.*)$`)

// read never quotes a line in a message: it may be a part of a password.
func read(path string, into map[string]string) error {
	text, err := yamlfile.ReadText(path)
	if err != nil {
		return err
	}
	var problems []error
	for i, line := range strings.Split(string(text), "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		match := assignment.FindStringSubmatch(line)
		if match == nil {
			problems = append(problems, yamlfile.Problem{Path: path, Line: i + 1, What: "expected NAME=value"})
			continue
		}
		if into[match[1]], err = value(match[2]); err != nil {
			problems = append(problems, yamlfile.Problem{Path: path, Line: i + 1, What: match[1] + ": " + err.Error()})
		}
	}
	return errors.Join(problems...)
}

var (
	quotedThenComment = regexp.MustCompile(`^(?:"([^"]*)"|'([^']*)')\s+#`)
	hashAfterSpace    = regexp.MustCompile(`\s+#`)
	loneHash          = regexp.MustCompile(`\s#(\s|$)`)
	address           = regexp.MustCompile(`(?i)^([a-z]+://|local:|[\w.,:\[\]-]*:\d+$|(server|data source)\s*=)`)
	openPassword      = regexp.MustCompile(`(?i)(password|pwd)\s*=\s*([^;&]*|"[^"]*|'[^']*|\{[^}]*)$`)

	errMayBeComment = errors.New("the # may be a part of the value or the start of a comment: put the value in quotes")
)

// value is the rest of a line, less one pair of quotes around it. It has no escapes or variables, so a
// password or host\instance means what it says. A comment is cut only where it cannot be a part of a
// secret: after the closing quote, or after an address.
func value(rest string) (string, error) {
	text := strings.TrimSpace(rest)
	if match := quotedThenComment.FindStringSubmatch(text); match != nil {
		return match[1] + match[2], nil
	}
	if last := len(text) - 1; last > 0 && text[0] == text[last] && (text[0] == '"' || text[0] == '\'') {
		return text[1:last], nil
	}
	for _, at := range hashAfterSpace.FindAllStringIndex(text, -1) {
		before, after := text[:at[0]], text[at[1]:]
		inURL := strings.Contains(before, "://") && !strings.Contains(before, "@") && strings.Contains(after, "@")
		if address.MatchString(before) && !openPassword.MatchString(before) && !inURL {
			return before, nil
		}
	}
	if loneHash.MatchString(rest) {
		return "", errMayBeComment
	}
	return text, nil
}

// Expand resolves glob patterns. One that matches nothing stays, so that reading it names it.
func Expand(patterns []string) (paths []string) {
	for _, pattern := range patterns {
		if matches, _ := filepath.Glob(pattern); len(matches) > 0 {
			paths = append(paths, matches...)
		} else {
			paths = append(paths, pattern)
		}
	}
	return paths
}

// Read returns a file's variables. A file that does not exist has none.
func Read(path string) (map[string]string, error) {
	variables := map[string]string{}
	if err := read(path, variables); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return variables, nil
}

// Set gives a variable a value in a file, and leaves its other lines and its permissions as they are.
// A new file is for its owner alone.
func Set(path, name, value string) error {
	content, err := yamlfile.ReadText(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if strings.Contains(value, "#") {
		value = "'" + value + "'"
	}
	var text strings.Builder
	wanted := name + "=" + value + "\n"
	for line := range strings.Lines(string(content)) {
		if match := assignment.FindStringSubmatch(strings.TrimSpace(line)); match != nil && match[1] == name {
			text.WriteString(wanted)
			wanted = ""
		} else {
			text.WriteString(strings.TrimSuffix(line, "\n") + "\n")
		}
	}
	return os.WriteFile(path, []byte(text.String()+wanted), 0o600)
}
