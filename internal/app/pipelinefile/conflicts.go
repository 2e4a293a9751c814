package pipelinefile

import (
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/apdex-stream/apdex-stream/internal/app/config/yamlfile"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/plugins/onecapdex"
)

// Conflicts returns a problem for each name that f shares with other, though a pipeline must have it
// to itself: its domain, and its input's place.
func (f *File) Conflicts(other *File) (problems []error) {
	check := func(section, component, field, harm string) {
		theirs := other.values(section, component, field)
		for _, n := range f.values(section, component, field) {
			if slices.ContainsFunc(theirs, func(their *yaml.Node) bool { return their.Value == n.Value }) {
				problems = append(problems, f.Problem(n, "%s %q is also used by %s, and %s: give each file its own", field, n.Value, other.Path, harm))
			}
		}
	}
	for _, section := range []string{"input", "pipeline", "output"} {
		check(section, onecapdex.Name, "domain", "each would remove the other's rows")
	}
	for name, input := range host.Inputs {
		check("input", name, input.Place, input.IfShared)
	}
	return problems
}

// values returns a field of each component of a type that the file uses. Any section's count as another's.
func (f *File) values(section, component, field string) (nodes []*yaml.Node) {
	for _, c := range find(yamlfile.Get(f.expanded, section), component) {
		if n := yamlfile.Get(c.Config, field); n != nil && n.Value != "" && !f.Incomplete[n] {
			nodes = append(nodes, n)
		}
	}
	return nodes
}
