package pipelinefile

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/apdex-stream/apdex-stream/internal/app/config"
	"github.com/apdex-stream/apdex-stream/internal/app/config/envfile"
	"github.com/apdex-stream/apdex-stream/internal/app/config/yamlfile"
)

// Loader is the one way in which settings and pipeline files are read, by every command.
type Loader struct {
	// SettingsPath names a file in place of config.yaml.
	SettingsPath string
	// These are the values of Benthos's flags -e, -r, -t and --set.
	EnvFiles, Resources, Templates, Assignments []string
	// Alone lets a pipeline file override config.yaml. Chilled skips lint, and AllowUnset accepts unset variables.
	Alone, Chilled, AllowUnset bool
	Lint                       LintOptions

	templates map[string]template
}

// ApplyEnv sets the variables of secrets.env, which stands beside config.yaml, and of the env files.
func (l *Loader) ApplyEnv() error { return envfile.ApplyOver(l.secrets(), l.EnvFiles...) }

func (l *Loader) secrets() string {
	return filepath.Join(filepath.Dir(l.SettingsPath), envfile.Secrets)
}

// Inputs lists the files, beside its own, that a pipeline is made from.
func (l *Loader) Inputs() []string {
	return append(envfile.Expand(slices.Concat(l.EnvFiles, l.Resources)), l.secrets())
}

// Settings reads config.yaml, then the overrides of a file that runs alone, if one is given, and then --set.
func (l *Loader) Settings(alone *File) (*config.Settings, error) {
	if err := l.ApplyEnv(); err != nil {
		return nil, err
	}
	s, err := config.Load(l.SettingsPath)
	if l.AllowUnset {
		err = yamlfile.WithoutUnset(err)
	}
	if err == nil && alone != nil {
		err = s.Apply(alone.Settings)
	}
	if err != nil {
		return nil, err
	}
	flags := &yamlfile.Document{Path: "the command line", Root: &yaml.Node{Kind: yaml.MappingNode}}
	if err := l.assign(flags.Root, true); err != nil {
		return nil, err
	}
	return s, errors.Join(s.Apply(flags), lintMetrics(s))
}

// NoPipeline refuses an assignment to a pipeline file, for a command that reads none.
func (l *Loader) NoPipeline() error {
	if at := slices.IndexFunc(l.Assignments, func(a string) bool { return !isShared(a) }); at >= 0 {
		path, _, _ := strings.Cut(l.Assignments[at], "=")
		return fmt.Errorf("--set %s: this command reads no pipeline file, and config.yaml has only %s", path, strings.Join(config.Sections(), ", "))
	}
	return nil
}

func isShared(assignment string) bool {
	return slices.Contains(config.Sections(), assignment[:strings.IndexAny(assignment+".", ".=")])
}

// assign applies those assignments that are meant for config.yaml, or else the others.
func (l *Loader) assign(root *yaml.Node, shared bool) error {
	for _, assignment := range l.Assignments {
		if isShared(assignment) != shared {
			continue
		}
		if err := yamlfile.Set(root, assignment); err != nil {
			return err
		}
	}
	return nil
}

// Read reads a pipeline file with no lint. An unset variable is empty, and is listed in Unset.
func (l *Loader) Read(path string) (*File, error) {
	if err := errors.Join(l.ApplyEnv(), l.loadTemplates()); err != nil {
		return nil, err
	}
	doc, err := yamlfile.Read(path)
	if err != nil {
		return nil, err
	}
	yamlfile.Take(doc.Root, "tests")
	shared := &yamlfile.Document{Path: path, Root: yamlfile.Take(doc.Root, config.Sections()...), Incomplete: doc.Incomplete}
	f := &File{Document: doc, Name: strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), Settings: shared}
	err = errors.Join(l.addResources(f), l.assign(f.Root, false))
	f.expanded = expandFile(f, l.templates)
	return f, err
}

// Load reads and lints a pipeline file. With its mistakes it returns the file too, if that could be parsed.
func (l *Loader) Load(path string) (*File, error) {
	f, err := l.Read(path)
	if err != nil {
		return f, err
	}
	var problems []error
	if !l.AllowUnset {
		problems = slices.Clone(f.Unset)
	}
	if !l.Chilled && !f.NoLint {
		problems = append(problems, f.Lint(l.Lint)...)
	}
	if !l.Alone {
		for key := range yamlfile.Pairs(f.Settings.Root) {
			problems = append(problems, f.Problem(key, "%s is shared by all pipelines: move it to config.yaml", key.Value))
		}
	}
	return f, errors.Join(problems...)
}

// addResources gives f its own copy of the Benthos resources.
func (l *Loader) addResources(f *File) error {
	var problems []error
	for _, path := range envfile.Expand(l.Resources) {
		doc, err := yamlfile.Read(path)
		if err != nil {
			return err
		}
		f.Unset = append(f.Unset, doc.Unset...)
		if !l.Chilled && !doc.NoLint {
			problems = append(problems, (&File{Document: doc}).LintFields(l.Lint)...)
		}
		for key, list := range yamlfile.Pairs(doc.Root) {
			if !isResources(key.Value) || list.Kind != yaml.SequenceNode {
				problems = append(problems, doc.Problem(key, "%s is not a list of resources, such as cache_resources", key.Value))
				continue
			}
			yamlfile.ForgetLines(list)
			list.Content = append(list.Content, yamlfile.Items(yamlfile.Get(f.Root, key.Value))...)
			yamlfile.Put(f.Root, key.Value, list)
		}
	}
	return errors.Join(problems...)
}

func isResources(section string) bool { return strings.HasSuffix(section, "_resources") }

// OnlyResources reports whether the file is one for -r.
func (f *File) OnlyResources() (only bool) {
	for key := range yamlfile.Pairs(f.Root) {
		if !isResources(key.Value) {
			return false
		}
	}
	return len(f.Root.Content) > 0
}
