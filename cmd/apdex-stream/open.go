package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/apdex-stream/apdex-stream/internal/app/config"
	"github.com/apdex-stream/apdex-stream/internal/app/maintain"
	"github.com/apdex-stream/apdex-stream/internal/app/pipelinefile"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/schema"
)

// loaderFlags returns a command's own flags, followed by those that every command takes.
func loaderFlags(own ...cli.Flag) []cli.Flag {
	return append(own,
		&cli.StringFlag{Name: "settings", Usage: "read what all domains share from `FILE`", DefaultText: config.DefaultPath + ", if it exists"},
		&cli.StringSliceFlag{Name: "env-file", Aliases: []string{"e"}, Usage: "set environment variables from `FILE`, over those of secrets.env and of the environment"},
		&cli.StringSliceFlag{Name: "set", Aliases: []string{"s"}, Usage: "set a field of config.yaml or of the pipeline file: `PATH=VALUE`"},
		&cli.StringSliceFlag{Name: "resources", Aliases: []string{"r"}, Usage: "give each pipeline the Benthos resources in `FILE`"},
		&cli.StringSliceFlag{Name: "templates", Aliases: []string{"t"}, Usage: "load a Benthos component template from `FILE`"},
	)
}

// newLoader reads those flags, from before and after the command's name.
func newLoader(c *cli.Context) *pipelinefile.Loader {
	l := &pipelinefile.Loader{
		SettingsPath: flagValue(c, "settings"), EnvFiles: flagValues(c, "env-file"), Resources: flagValues(c, "resources"),
		Templates: flagValues(c, "templates"), Assignments: flagValues(c, "set"),
		Alone: true, Chilled: flagValue(c, "chilled") == "true", AllowUnset: c.Bool("skip-env-var-check"),
		Lint: pipelinefile.LintOptions{RejectDeprecated: c.Bool("deprecated"), RequireLabels: c.Bool("labels")},
	}
	if level := flagValue(c, "log.level"); level != "" {
		l.Assignments = append(l.Assignments, "logger.level="+level)
	}
	return l
}

// loadSettings serves a command that reads no pipeline file.
func loadSettings(c *cli.Context) (*config.Settings, error) {
	l := newLoader(c)
	if err := l.NoPipeline(); err != nil {
		return nil, err
	}
	return l.Settings(nil)
}

// loadPipeline reads the one file that a command names, and config.yaml with that file's overrides.
func loadPipeline(c *cli.Context, l *pipelinefile.Loader) (*pipelinefile.File, *config.Settings, error) {
	path := cmp.Or(c.Args().First(), flagValue(c, "config"))
	if path == "" || c.NArg() > 1 {
		return nil, nil, fmt.Errorf("name one pipeline file, as in: %s pipelines/orders.yaml", c.Command.HelpName)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, nil, fmt.Errorf("%s is a folder: name one of its files, or run them all with `apdex-stream streams %[1]s`", path)
	}
	if pipelinefile.IsTest(path) {
		return nil, nil, fmt.Errorf("%s holds unit tests: run them with `apdex-stream test %[1]s`", path)
	}
	file, err := l.Load(path)
	if err != nil {
		return nil, nil, err
	}
	s, err := l.Settings(file)
	return file, s, err
}

// loadNamed serves a command whose argument is a pipeline file or a bare name, for which the file is
// nil. The file's source may be gone, so its variables need not be set.
func loadNamed(c *cli.Context) (file *pipelinefile.File, s *config.Settings, err error) {
	if !slices.Contains([]string{".yaml", ".yml"}, filepath.Ext(c.Args().First())) {
		s, err = loadSettings(c)
		return nil, s, err
	}
	l := newLoader(c)
	if file, err = l.Read(c.Args().First()); err == nil {
		s, err = l.Settings(file)
	}
	return file, s, err
}

// loadAll reads the files that a command's arguments lead to, or else those in pipelines. A file that
// cannot be loaded is passed to failed.
func loadAll(c *cli.Context, failed func(path string, err error)) (files []*pipelinefile.File, _ *config.Settings, _ error) {
	paths, l := pathArguments(c), newLoader(c)
	locations, err := pipelinefile.Discover(paths...)
	if err == nil && len(locations) == 0 {
		err = fmt.Errorf("there are no pipeline files in %s", strings.Join(paths, ", "))
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%w; `apdex-stream init --domain NAME` writes one", err)
	}
	var alone *pipelinefile.File
	for _, location := range locations {
		file, err := l.Load(location.Path)
		if len(locations) == 1 && c.NArg() == 1 { // It may name a ClickHouse of its own.
			alone = file
		}
		if err != nil {
			failed(location.Path, err)
			continue
		}
		files = append(files, file)
	}
	s, err := l.Settings(alone)
	return files, s, err
}

// withPipeline opens the pipeline file that is the command's one argument.
func withPipeline(c *cli.Context, use func(*maintain.Pipeline, *config.Settings) error) error {
	file, s, err := loadPipeline(c, newLoader(c))
	if err != nil {
		return err
	}
	p, err := maintain.Open(c.Context, file, s.ClickHouse)
	if err != nil {
		return err
	}
	return errors.Join(use(p, s), p.Close())
}

// withClickHouse connects for as long as use takes.
func withClickHouse(c *cli.Context, config clickhouse.Config, use func(*clickhouse.DB) error) (err error) {
	db, err := clickhouse.Open(c.Context, config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	return clickhouse.Explain(use(db))
}

// readClickHouse runs read on the server of the settings, and names that server if read fails.
func readClickHouse[T any](c *cli.Context, s *config.Settings, read func(context.Context, *clickhouse.DB) (T, error)) (result T, err error) {
	err = withClickHouse(c, s.ClickHouse, func(db *clickhouse.DB) (err error) {
		if err = schema.Upgrade(c.Context, db, schema.Apdex); err == nil {
			result, err = read(c.Context, db)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", s.ClickHouse, err)
		}
		return nil
	})
	return result, err
}

// onStore is the action of a command that takes no pipeline file, and one argument such as example.
func onStore(example string, run func(*cli.Context, clickhouse.Config, *clickhouse.DB) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		if c.NArg() != 1 {
			return fmt.Errorf("give one %s, as in: %s %s", c.Command.ArgsUsage, c.Command.HelpName, example)
		}
		s, err := loadSettings(c)
		if err != nil {
			return err
		}
		return withClickHouse(c, s.ClickHouse, func(db *clickhouse.DB) error { return run(c, s.ClickHouse, db) })
	}
}

// onPipeline is the action of a command that does one thing to a pipeline, and says what came of it.
func onPipeline(run func(*cli.Context, *maintain.Pipeline) (outcome string, _ error)) cli.ActionFunc {
	return func(c *cli.Context) error {
		return withPipeline(c, func(p *maintain.Pipeline, _ *config.Settings) error {
			outcome, err := run(c, p)
			if err != nil {
				return err
			}
			return say(c, "%s: %s", p.Name(), outcome)
		})
	}
}

// say prints a line of a command's result.
func say(c *cli.Context, format string, args ...any) error {
	_, err := fmt.Fprintf(c.App.Writer, format+"\n", args...)
	return err
}
