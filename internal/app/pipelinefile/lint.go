package pipelinefile

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"

	"github.com/apdex-stream/apdex-stream/internal/app/config"
	"github.com/apdex-stream/apdex-stream/internal/app/config/yamlfile"
)

// LintOptions turn on Benthos's stricter checks.
type LintOptions struct {
	RejectDeprecated bool
	RequireLabels    bool
}

// Lint returns the file's mistakes, each a yamlfile.Problem. Unset variables are not among them.
func (f *File) Lint(options LintOptions) []error {
	return slices.Concat(f.LintFields(options), f.lintSections(), f.lintOrder(), f.lintTables())
}

// LintFields runs Benthos's linter, which holds each component to its spec.
func (f *File) LintFields(options LintOptions) []error {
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
			problems = append(problems, yamlfile.Problem{Path: f.Path, Line: line, What: strings.TrimRight(lint.What, ": \n")})
		}
	}
	return problems
}

// lintMetrics checks the one section of config.yaml that is handed to Benthos.
func lintMetrics(s *config.Settings) error {
	if s.Metrics.IsZero() {
		return nil
	}
	doc := &yamlfile.Document{Path: cmp.Or(s.Path, "settings"), Root: &yaml.Node{Kind: yaml.MappingNode}}
	yamlfile.Put(doc.Root, "metrics", &s.Metrics)
	return errors.Join((&File{Document: doc}).LintFields(LintOptions{})...)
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
	if buffer := componentOf(yamlfile.Get(f.Root, "buffer")); buffer.Name != "" && buffer.Name != "none" && f.Stores() {
		problems = append(problems, f.Problem(buffer.Config,
			"a buffer acknowledges changes before they are stored, so a crash would lose them: remove it"))
	}
	return problems
}

// lintOrder checks that rows have a sign by the time onec_apdex sees them.
func (f *File) lintOrder() []error {
	for _, n := range f.processorNodes() {
		switch c := componentOf(n); {
		case len(find(n, "debezium_to_sign")) > 0, c.Name == "debezium_to_sign":
			return nil
		case c.Name == "onec_apdex" && f.Input().Name != "broker" && f.Input().Name != "inproc":
			return []error{f.Problem(n, "onec_apdex reads signed rows: put `- debezium_to_sign: {}` before it")}
		}
	}
	return nil
}
