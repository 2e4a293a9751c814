package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"
	"gopkg.in/yaml.v3"

	"github.com/apdex-stream/apdex-stream/internal/app/config"
	"github.com/apdex-stream/apdex-stream/internal/app/config/envfile"
	"github.com/apdex-stream/apdex-stream/internal/app/config/yamlfile"
	"github.com/apdex-stream/apdex-stream/internal/app/pipelinefile"
)

// loader reads pipeline files and config.yaml as Benthos's flags ask.
type loader struct {
	secrets                          string
	envFiles, resources, assignments []string
	// alone lets a pipeline file override config.yaml.
	alone, chilled, allowUnset bool
	lint                       pipelinefile.LintOptions
}

func loaderFlags(own ...cli.Flag) []cli.Flag {
	return settingsFlags(append(own,
		&cli.StringSliceFlag{Name: "set", Aliases: []string{"s"}, Usage: "set a field of config.yaml or of the pipeline file: `PATH=VALUE`"},
		&cli.StringSliceFlag{Name: "resources", Aliases: []string{"r"}, Usage: "give each pipeline the Benthos resources in `FILE`"},
		&cli.StringSliceFlag{Name: "templates", Aliases: []string{"t"}, Usage: "load a Benthos component template from `FILE`"},
	)...)
}

func newLoader(c *cli.Context, alone bool) (*loader, error) {
	l := &loader{
		secrets: secretsPath(c), envFiles: flagValues(c, "env-file"), resources: flagValues(c, "resources"), assignments: flagValues(c, "set"),
		alone: alone, chilled: flagValue(c, "chilled") == "true", allowUnset: c.Bool("skip-env-var-check"),
		lint: pipelinefile.LintOptions{RejectDeprecated: c.Bool("deprecated"), RequireLabels: c.Bool("labels")},
	}
	if level := flagValue(c, "log.level"); level != "" {
		l.assignments = append(l.assignments, "logger.level="+level)
	}
	for _, path := range envfile.Expand(flagValues(c, "templates")) {
		text, err := yamlfile.ReadText(path)
		if err != nil {
			return nil, err
		}
		if err := service.RegisterTemplateYAML(string(text)); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return l, envfile.ApplyOver(l.secrets, l.envFiles...)
}

// inputs lists the files, beside its own, that a pipeline is made from.
func (l *loader) inputs() []string {
	return append(envfile.Expand(slices.Concat(l.envFiles, l.resources)), l.secrets)
}

// settings reads config.yaml, then a pipeline file's overrides if there are any, then the flags.
func (l *loader) settings(path string, overrides *yamlfile.Document) (*config.Settings, error) {
	s, err := config.Load(path)
	if l.allowUnset {
		err = yamlfile.WithoutUnset(err)
	}
	if err != nil {
		return nil, err
	}
	if overrides != nil {
		if err := s.Apply(overrides); err != nil {
			return nil, err
		}
	}
	flags := &yamlfile.Document{Path: "the command line", Root: &yaml.Node{Kind: yaml.MappingNode}}
	if err := l.assign(flags.Root, true); err != nil {
		return nil, err
	}
	return s, errors.Join(s.Apply(flags), s.HTTP.Check(), pipelinefile.LintMetrics(s))
}

// assign applies those --set flags that are meant for config.yaml, or else the others.
func (l *loader) assign(root *yaml.Node, shared bool) error {
	for _, assignment := range l.assignments {
		section := assignment[:strings.IndexAny(assignment+".", ".=")]
		if slices.Contains(config.Sections(), section) == shared {
			if err := yamlfile.Set(root, assignment); err != nil {
				return err
			}
		}
	}
	return nil
}

// load reads a pipeline file. With its mistakes it returns the file too, if that could be parsed.
func (l *loader) load(path string) (*pipelinefile.File, error) {
	if err := envfile.ApplyOver(l.secrets, l.envFiles...); err != nil {
		return nil, err
	}
	file, err := pipelinefile.Read(path)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(file.AddResources(envfile.Expand(l.resources)...), l.assign(file.Root, false)); err != nil {
		return file, err
	}
	var problems []error
	if !l.allowUnset {
		problems = slices.Clone(file.Unset)
	}
	if !l.chilled {
		problems = append(problems, file.Lint(l.lint)...)
	}
	if !l.alone {
		for key := range yamlfile.Pairs(file.Settings.Root) {
			problems = append(problems, file.Problem(key, "%s is shared by all pipelines: move it to config.yaml", key.Value))
		}
	}
	return file, errors.Join(problems...)
}
