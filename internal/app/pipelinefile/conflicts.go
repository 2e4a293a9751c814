package pipelinefile

import (
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/apdex-stream/apdex-stream/internal/app/config/yamlfile"
)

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
