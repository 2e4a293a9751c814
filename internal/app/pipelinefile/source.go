package pipelinefile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/app/config/yamlfile"
	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/plugins/onecapdex"
)

// Source returns the file's input as the commands see it, or nil if it is not one of ours. p's
// processors must have been built.
func (f *File) Source(p *host.Pipeline) (host.Source, error) {
	input, known := host.Inputs[f.Input().Name]
	if !known {
		return nil, nil
	}
	conf, err := f.Input().Parse(input.Spec())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Path, err)
	}
	source, err := input.Open(conf, p)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Path, err)
	}
	return source, nil
}

// lintTables checks that the input reads each table that onec_apdex maps.
func (f *File) lintTables() (problems []error) {
	input, incomplete := f.Input(), false
	tables := host.Inputs[input.Name].Tables
	mapping, mapped := f.Processor(onecapdex.Name)
	if mapped && yamlfile.Get(mapping.Config, "measurements") == nil && !host.Inputs[input.Name].Exports {
		return []error{f.Problem(mapping.Config, "field measurements is required: only 1C's export needs no names of tables and columns")}
	}
	if tables == nil {
		return nil
	}
	read, known := tables(func(field string) (values []string) {
		for _, n := range yamlfile.Items(yamlfile.Get(input.Config, field)) {
			values, incomplete = append(values, n.Value), incomplete || f.Incomplete[n]
		}
		return values
	})
	if !known || incomplete || len(read) == 0 {
		return nil
	}
	for _, path := range []string{"measurements.table", "operations.table", "profiles.table", "profiles.lines.table"} {
		n := yamlfile.Get(mapping.Config, strings.Split(path, ".")...)
		if n == nil || f.Incomplete[n] || slices.ContainsFunc(read, func(t string) bool { return change.SameTable(t, n.Value) }) {
			continue
		}
		problems = append(problems, f.Problem(n, "%s is %s, which the input does not read: add it to those of %s (%s)",
			path, n.Value, input.Name, strings.Join(read, ", ")))
	}
	return problems
}
