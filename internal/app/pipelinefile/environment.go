package pipelinefile

import (
	"regexp"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"

	"github.com/apdex-stream/apdex-stream/internal/host"
)

// Environment returns the components that the file runs with.
func (f *File) Environment() (*service.Environment, error) {
	env := service.NewEnvironment()
	if !f.skipsFailed() && f.Unbundled() != "" {
		return env, nil
	}
	return env, host.InstallBloblang(env, f.skipsFailed())
}

func (f *File) skipsFailed() bool { return f.Stores() && !handlesFailures(f.expanded) }

var errorFunction = regexp.MustCompile(`\berror(ed|_source_\w+)?\(\s*\)`)

// handlesFailures reports whether a file asks for failed messages, and so must have them as in Benthos.
func handlesFailures(n *yaml.Node) bool {
	if n.Kind == yaml.ScalarNode {
		return n.Value == "catch" || errorFunction.MatchString(n.Value)
	}
	return slices.ContainsFunc(n.Content, handlesFailures)
}
