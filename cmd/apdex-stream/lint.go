package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/apdex-stream/apdex-stream/internal/app/config"
	"github.com/apdex-stream/apdex-stream/internal/app/config/yamlfile"
	"github.com/apdex-stream/apdex-stream/internal/app/pipelinefile"
	"github.com/apdex-stream/apdex-stream/internal/host"
)

func lintCommand() *cli.Command {
	return &cli.Command{
		Name:        "lint",
		Usage:       "Find the mistakes in pipeline files and config.yaml, with no connection",
		ArgsUsage:   "[FOLDER | FILE | PATTERN]...",
		Description: "The default is the folder " + pipelinesFolder + ". Prints FILE:LINE and the mistake for each, and then ends with status 1.",
		Flags: loaderFlags(
			&cli.BoolFlag{Name: "skip-env-var-check", Usage: "accept variables that are not set"},
			&cli.BoolFlag{Name: "deprecated", Usage: "refuse deprecated fields"},
			&cli.BoolFlag{Name: "labels", Usage: "require a label on every component"},
			&cli.BoolFlag{Name: "verbose", Usage: "also name the files that have no mistake"},
		),
		Action: lint,
	}
}

func lint(c *cli.Context) error {
	paths := pathArguments(c)
	if path := flagValue(c, "config"); path != "" {
		paths = append(c.Args().Slice(), path)
	}
	locations, err := pipelinefile.Discover(paths...)
	if err != nil {
		return err
	}
	if len(locations) == 0 {
		return fmt.Errorf("there are no pipeline files in %s", strings.Join(paths, ", "))
	}
	// A file among several may only run under streams.
	l := newLoader(c)
	l.Alone = len(locations) == 1
	problems := []error{lintSettings(*l, l.SettingsPath)}

	var files []*pipelinefile.File
	for _, location := range locations {
		if location.Is(l.SettingsPath) || l.SettingsPath == "" && slices.ContainsFunc(config.Find("."), location.Is) {
			continue
		}
		file, err := lintFile(l, location.Path)
		if file != nil {
			for _, other := range files {
				err = errors.Join(err, errors.Join(file.Conflicts(other)...))
			}
			files = append(files, file)
		}
		if err == nil && c.Bool("verbose") {
			_, _ = fmt.Fprintf(c.App.Writer, "%s: OK\n", location.Path)
		}
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

// lintFile checks a pipeline file, or a file of settings under any name.
func lintFile(l *pipelinefile.Loader, path string) (*pipelinefile.File, error) {
	switch file, err := l.Read(path); {
	case err != nil:
	case file.NoLint:
		return nil, nil
	case isSettings(file):
		return nil, lintSettings(*l, path)
	case file.OnlyResources():
		return nil, errors.Join(file.LintFields(l.Lint)...)
	}
	file, err := l.Load(path)
	if err != nil {
		return file, err
	}
	defaults := config.Defaults()
	if err := defaults.Apply(file.Settings); err != nil {
		return file, err
	}
	if len(file.Unset) > 0 {
		return file, nil // a constructor would refuse the empty value
	}
	return file, file.Rehearse(host.New(file.Name, defaults.ClickHouse))
}

func lintSettings(l pipelinefile.Loader, path string) error {
	l.SettingsPath = path
	s, err := l.Settings(nil)
	if s == nil {
		return err
	}
	return errors.Join(err, s.HTTP.Check())
}

func isSettings(file *pipelinefile.File) bool {
	return len(file.Settings.Root.Content) > 0 && yamlfile.Get(file.Root, "input") == nil && yamlfile.Get(file.Root, "output") == nil
}
