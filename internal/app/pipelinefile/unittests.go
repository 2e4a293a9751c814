package pipelinefile

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/apdex-stream/apdex-stream/internal/app/config/envfile"
	"github.com/apdex-stream/apdex-stream/internal/app/config/yamlfile"
)

// PrepareTests sets the variables for Benthos's test runner. It pastes them into a file's text before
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
	for i := 0; i < len(files); i++ {
		doc, err := yamlfile.Read(files[i])
		if err != nil {
			continue
		}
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
	for name, value := range pasted {
		if value != os.Getenv(name) {
			_ = os.Setenv(name, value) // The name is in the environment already.
		}
	}
	return nil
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
