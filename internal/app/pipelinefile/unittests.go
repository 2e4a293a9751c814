package pipelinefile

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"

	"github.com/apdex-stream/apdex-stream/internal/app/config/envfile"
	"github.com/apdex-stream/apdex-stream/internal/app/config/yamlfile"
	"github.com/apdex-stream/apdex-stream/internal/host"
)

// PrepareTests sets the components and the variables for Benthos's test runner. It pastes those into a file's text before
// it parses that, so each value is escaped for the quotes that it stands in.
func (l *Loader) PrepareTests(paths []string) error {
	if err := l.ApplyEnv(); err != nil {
		return err
	}
	files := envfile.Expand(l.Resources)
	for _, path := range paths {
		locations, _ := Discover(strings.Replace(path, "_benthos_test.", ".", 1)) // The runner reports what cannot be read.
		for _, location := range locations {
			files = append(files, location.Path)
		}
	}
	pasted := map[string]string{}
	var stores, handles bool
	for i := 0; i < len(files); i++ {
		doc, err := yamlfile.Read(files[i])
		if err != nil {
			continue
		}
		stores, handles = stores || leadsToStore(doc.Root), handles || handlesFailures(withoutTests(doc.Root))
		for _, test := range yamlfile.Items(yamlfile.Get(doc.Root, "tests")) {
			other, _, found := strings.Cut(Component{Config: test}.Text("target_processors"), "#")
			if path := filepath.Join(filepath.Dir(doc.Path), other); found && !slices.Contains(files, path) {
				files = append(files, path)
			}
		}
		for name, styles := range doc.Styles {
			for _, style := range styles {
				value := escaped(os.Getenv(name), style)
				if earlier, used := pasted[name]; used && earlier != value {
					return fmt.Errorf("%s: the value of %s has a quote or a backslash, and it stands in different quotes: use the same ones each time", doc.Path, name)
				}
				pasted[name] = value
			}
		}
	}
	// The runner has one set of components for all files.
	if stores && !handles {
		if err := host.InstallBloblang(service.GlobalEnvironment(), true); err != nil {
			return err
		}
	}
	return paste(pasted)
}

func withoutTests(root *yaml.Node) *yaml.Node {
	rest := yamlfile.Clone(root)
	yamlfile.Take(rest, "tests")
	return rest
}

// paste puts the escaped values in the environment, and has Bloblang's env give them as they were.
func paste(escaped map[string]string) error {
	plain := map[string]string{}
	for name, value := range escaped {
		if value != os.Getenv(name) {
			plain[name] = os.Getenv(name)
			_ = os.Setenv(name, value) // The name is in the environment already.
		}
	}
	if len(plain) == 0 {
		return nil
	}
	spec := bloblang.NewPluginSpec().Impure().Param(bloblang.NewStringParam("name")).Param(bloblang.NewBoolParam("no_cache").Default(false))
	return bloblang.RegisterFunctionV2("env", spec, func(args *bloblang.ParsedParams) (bloblang.Function, error) {
		name, err := args.GetString("name")
		value, set := os.LookupEnv(name)
		if value == escaped[name] {
			value = cmp.Or(plain[name], value)
		}
		return func() (any, error) {
			if !set {
				return nil, nil
			}
			return value, nil
		}, err
	})
}

func escaped(value string, style yaml.Style) string {
	switch style {
	case yaml.SingleQuotedStyle:
		return strings.ReplaceAll(value, "'", "''")
	case yaml.DoubleQuotedStyle:
		return strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value)
	}
	return value
}
