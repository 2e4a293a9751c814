// Package envfile sets environment variables from NAME=value files.
package envfile

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/redact"
	"github.com/apdex-stream/apdex-stream/internal/yamlfile"
)

var assignment = regexp.MustCompile(`^(?:export\s+)?([\w.]+)\s*=\s*(.*)$`)

// Apply sets the variables in the given files or glob patterns, over those already set.
//
// A value is the rest of its line, less one pair of quotes around it. It has no escapes, comments or
// variables, so a password or host\instance means what it says.
func Apply(patterns ...string) error {
	for _, path := range Expand(patterns) {
		text, err := yamlfile.ReadText(path)
		if err != nil {
			return err
		}
		var problems []error
		for i, line := range strings.Split(string(text), "\n") {
			if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
				continue
			}
			match := assignment.FindStringSubmatch(line)
			if match == nil {
				// The line is not quoted in the message: it may be a part of a password.
				problems = append(problems, yamlfile.Problem{Path: path, Line: i + 1, What: "expected NAME=value"})
				continue
			}
			value := unquote(match[2])
			redact.RememberDSN(value)
			problems = append(problems, os.Setenv(match[1], value))
		}
		if err := errors.Join(problems...); err != nil {
			return err
		}
	}
	return nil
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

func unquote(value string) string {
	if last := len(value) - 1; last > 0 && value[0] == value[last] && (value[0] == '"' || value[0] == '\'') {
		return value[1:last]
	}
	return value
}
