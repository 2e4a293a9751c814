package pipelinefile

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"

	"github.com/apdex-stream/apdex-stream/internal/settings"
	"github.com/apdex-stream/apdex-stream/internal/yamlfile"
)

// LintOptions turn on Benthos's stricter checks.
type LintOptions struct {
	RejectDeprecated bool
	RequireLabels    bool
}

// Lint returns the file's mistakes, each a yamlfile.Problem. Unset variables are not among them.
func (f *File) Lint(options LintOptions) []error {
	return slices.Concat(f.lintFields(options), f.lintSections(), f.lintOrder(), f.lintTables())
}

// lintFields runs Benthos's linter, which holds each component to its spec.
func (f *File) lintFields(options LintOptions) []error {
	text, err := yamlfile.Render(f.Root)
	if err != nil {
		return []error{err}
	}
	lints, err := service.GlobalEnvironment().FullConfigSchema("", "").NewStreamConfigLinter().
		SetRejectDeprecated(options.RejectDeprecated).SetRequireLabels(options.RequireLabels).
		SetEnvVarLookupFunc(func(context.Context, string) (string, bool) { return "", true }).
		LintYAML([]byte(text))
	if err != nil {
		return []error{yamlfile.Located(f.Path, err)}
	}
	var problems []error
	for _, lint := range lints {
		line := yamlfile.SourceLine(f.Root, text, lint.Line)
		if !f.incompleteAt(line) {
			problems = append(problems, yamlfile.Problem{Path: f.Path, Line: line, What: lint.What})
		}
	}
	return problems
}

// LintMetrics checks the one section of config.yaml that is handed to Benthos.
func LintMetrics(s *settings.Settings) error {
	if s.Metrics.IsZero() {
		return nil
	}
	doc := &yamlfile.Document{Path: cmp.Or(s.Path, "settings"), Root: &yaml.Node{Kind: yaml.MappingNode}}
	yamlfile.Put(doc.Root, "metrics", &s.Metrics)
	return errors.Join((&File{Document: doc}).lintFields(LintOptions{})...)
}

// incompleteAt reports whether a line has an unset variable, which makes other complaints noise.
func (f *File) incompleteAt(line int) bool {
	for n := range f.Incomplete {
		if n.Line == line {
			return true
		}
	}
	return false
}

// lintSections refuses what Benthos would quietly complete with standard input or output.
func (f *File) lintSections() (problems []error) {
	for _, section := range []string{"input", "output"} {
		if componentOf(yamlfile.Get(f.Root, section)).Name == "" {
			problems = append(problems, f.Problem(f.Root, "there is no %s: a pipeline file needs an input and an output", section))
		}
	}
	if buffer := componentOf(yamlfile.Get(f.Root, "buffer")); buffer.Name != "" && buffer.Name != "none" && len(find(f.Root, "clickhouse_collapse")) > 0 {
		problems = append(problems, f.Problem(buffer.Config,
			"a buffer acknowledges changes before they are stored, so a crash would lose them: remove it"))
	}
	return problems
}

// lintOrder checks that rows have a sign by the time onec_apdex sees them.
func (f *File) lintOrder() []error {
	for _, n := range f.processorNodes() {
		switch c := componentOf(n); {
		case c.Name == "resource", len(find(n, "debezium_to_sign")) > 0, c.Name == "debezium_to_sign":
			return nil
		case c.Name == "onec_apdex" && f.Input().Name != "broker" && f.Input().Name != "inproc":
			return []error{f.Problem(n, "onec_apdex reads signed rows: put `- debezium_to_sign: {}` before it")}
		}
	}
	return nil
}

// lintTables checks that the input reads each table that onec_apdex maps.
func (f *File) lintTables() (problems []error) {
	mapping, ok := f.Processor("onec_apdex")
	if !ok {
		return nil
	}
	// A topic's name need not end in its table's, so only a direct input can be checked.
	input := f.Input()
	if input.Name != "mssql_cdc" {
		return nil
	}
	var read []string
	for _, n := range yamlfile.Items(yamlfile.Get(input.Config, "tables")) {
		if f.Incomplete[n] {
			return nil
		}
		read = append(read, n.Value)
	}
	for _, path := range []string{"measurements.table", "operations.table", "profiles.table", "profiles.lines.table"} {
		n := yamlfile.Get(mapping.Config, strings.Split(path, ".")...)
		if n == nil || f.Incomplete[n] || slices.ContainsFunc(read, func(t string) bool { return bareName(t) == bareName(n.Value) }) {
			continue
		}
		problems = append(problems, f.Problem(n, "%s is %s, which the input does not read: add it to mssql_cdc's tables (%s)",
			path, n.Value, strings.Join(read, ", ")))
	}
	return problems
}

func bareName(table string) string {
	return strings.ToLower(strings.Trim(table[strings.LastIndexByte(table, '.')+1:], `[]"`))
}

// Conflicts returns a problem for each name that f shares with other, though a pipeline must have it
// to itself.
func (f *File) Conflicts(other *File) (problems []error) {
	for _, name := range []struct{ component, field, harm string }{
		{"onec_apdex", "domain", "each would remove the other's rows"},
		{"mssql_cdc", "checkpoint_key", "each would skip what the other has read"},
	} {
		theirs := other.values(name.component, name.field)
		for _, n := range f.values(name.component, name.field) {
			if slices.ContainsFunc(theirs, func(their *yaml.Node) bool { return their.Value == n.Value }) {
				problems = append(problems, f.Problem(n, "%s %q is also used by %s, and %s: give each file its own",
					name.field, n.Value, other.Path, name.harm))
			}
		}
	}
	// In one group, two files would each get only some of a topic's partitions.
	for _, ours := range find(yamlfile.Get(f.Root, "input"), "kafka") {
		for _, theirs := range find(yamlfile.Get(other.Root, "input"), "kafka") {
			if group := ours.Text("consumer_group"); group != "" && group == theirs.Text("consumer_group") {
				problems = append(problems, f.Problem(yamlfile.Get(ours.Config, "consumer_group"),
					"consumer_group %q is also used by %s, and each would miss the other's partitions: give each file its own", group, other.Path))
			}
		}
	}
	return problems
}

func (f *File) values(component, field string) (nodes []*yaml.Node) {
	for _, c := range find(f.Root, component) {
		if n := yamlfile.Get(c.Config, field); n != nil && !f.Incomplete[n] {
			nodes = append(nodes, n)
		}
	}
	return nodes
}
