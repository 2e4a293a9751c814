package pipelinefile

import (
	"regexp"
	"slices"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/app/config/yamlfile"
	"github.com/apdex-stream/apdex-stream/internal/change"
)

// tableAtEnd finds the 1C table that a topic, or a pattern with no alternatives, ends in.
var tableAtEnd = regexp.MustCompile(`(?i)^[^|]*\.(_[a-z]+\d+(?:_VT\d+)?)(?:X1|\(X1\)\?)?\$$`)

// lintTables checks that the input reads each table that onec_apdex maps.
func (f *File) lintTables() (problems []error) {
	mapping, _ := f.Processor("onec_apdex")
	read, known := f.tablesRead()
	if !known {
		return nil
	}
	for _, path := range []string{"measurements.table", "operations.table", "profiles.table", "profiles.lines.table"} {
		n := yamlfile.Get(mapping.Config, strings.Split(path, ".")...)
		if n == nil || f.Incomplete[n] || slices.ContainsFunc(read, func(t string) bool { return change.SameTable(t, n.Value) }) {
			continue
		}
		problems = append(problems, f.Problem(n, "%s is %s, which the input does not read: add it to those of %s (%s)",
			path, n.Value, f.Input().Name, strings.Join(read, ", ")))
	}
	return problems
}

// tablesRead returns the input's tables, if the file alone tells them. A topic that is not named
// after a table may hold any.
func (f *File) tablesRead() (tables []string, known bool) {
	input := f.Input()
	switch input.Name {
	case "mssql_cdc":
		for _, n := range yamlfile.Items(yamlfile.Get(input.Config, "tables")) {
			if f.Incomplete[n] {
				return nil, false
			}
			tables = append(tables, n.Value)
		}
	case "kafka":
		for _, field := range []struct{ name, anchor string }{{"topics", "$"}, {"regexp_topics_include", ""}} {
			for _, n := range yamlfile.Items(yamlfile.Get(input.Config, field.name)) {
				match := tableAtEnd.FindStringSubmatch(n.Value + field.anchor)
				if match == nil || strings.Contains(n.Value, ",") {
					return nil, false
				}
				tables = append(tables, match[1])
			}
		}
	}
	return tables, len(tables) > 0
}
