package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/apdex-stream/apdex-stream/internal/app/config"
)

// benthosCommand hands a subcommand, with its flags, to Benthos's own command line.
func benthosCommand(name, usage string, options ...service.CLIOptFunc) *cli.Command {
	return &cli.Command{
		Name: name, Usage: usage, SkipFlagParsing: true, HideHelp: true,
		Action: func(c *cli.Context) error {
			if err := newLoader(c).ApplyEnv(); err != nil {
				return err
			}
			return runBenthos(c.Context, slices.Concat([]string{name}, repeated(c, "templates"), c.Args().Slice()), options...)
		},
	}
}

// emptyOption is how Benthos prints an optional field with no example. To lint, that is a wrong value.
var emptyOption = regexp.MustCompile(`(?m)^( *)(\w+: "" # No default \(optional\))$`)

// createCommand leaves out the sections that Benthos has and config.yaml does not, and makes comments of empty options.
func createCommand() *cli.Command {
	command := benthosCommand("create", "Print a pipeline file made of the named components", service.CLIOptSetMainSchemaFrom(func() *service.ConfigSchema {
		return service.GlobalEnvironment().CoreConfigSchema("", "")
	}))
	create := command.Action
	command.Action = func(c *cli.Context) error {
		read, write, err := os.Pipe()
		if err != nil {
			return err
		}
		stdout, done := os.Stdout, make(chan error)
		os.Stdout = write // Benthos prints nowhere else.
		go func() { done <- errors.Join(create(c), write.Close()) }()
		text, readErr := io.ReadAll(read)
		err = <-done
		os.Stdout = stdout
		_, printErr := stdout.Write(emptyOption.ReplaceAll(text, []byte("$1# $2")))
		return errors.Join(err, readErr, printErr, read.Close())
	}
	return command
}

func testCommand() *cli.Command {
	return &cli.Command{
		Name: "test", Usage: "Run the unit tests of pipeline files", ArgsUsage: "[FOLDER | FILE | PATTERN]...",
		Flags: loaderFlags(&cli.StringFlag{Name: "log", Usage: "let components log at `LEVEL`"}),
		Action: func(c *cli.Context) error {
			l, paths := newLoader(c), pathArguments(c)
			if len(l.Assignments) > 0 {
				return errors.New("--set does not apply to unit tests: give a case its `environment` or `mocks`")
			}
			if err := l.PrepareTests(paths); err != nil {
				return err
			}
			args := slices.Concat([]string{"test", "--log", c.String("log")}, repeated(c, "resources"), repeated(c, "templates"))
			for _, path := range paths {
				// Benthos searches a folder only in this form. To Windows it is still the folder.
				if info, err := os.Stat(path); err == nil && info.IsDir() && !strings.HasSuffix(path, "...") {
					path = filepath.Clean(path) + "/..."
				}
				args = append(args, path)
			}
			return runBenthos(c.Context, args, service.CLIOptSetMainSchemaFrom(testSchema))
		},
	}
}

// testSchema lets the test runner pass over the sections of config.yaml, which lint checks. It parses
// http all the same, so that keeps Benthos's fields beside ours.
func testSchema() *service.ConfigSchema {
	schema := service.GlobalEnvironment().FullConfigSchema("", "")
	for _, section := range config.Sections() {
		if !slices.Contains([]string{"http", "logger", "metrics", "shutdown_timeout"}, section) {
			schema.Field(service.NewAnyField(section).Optional())
		}
	}
	http := []*service.ConfigField{
		service.NewBoolField("enabled").Default(false), service.NewBoolField("debug_endpoints").Default(false),
		service.NewAnyField("cors").Default(map[string]any{"enabled": false, "allowed_origins": []any{}}),
		service.NewAnyField("basic_auth").Default(map[string]any{"enabled": false, "username": "", "password_hash": "", "realm": "", "algorithm": "", "salt": ""}),
	}
	for _, name := range strings.Fields("address root_path cert_file key_file username password") {
		http = append(http, service.NewStringField(name).Default(""))
	}
	return schema.Field(service.NewObjectField("http", http...))
}

// repeated writes a repeatable flag out again.
func repeated(c *cli.Context, name string) (args []string) {
	for _, value := range flagValues(c, name) {
		args = append(args, "--"+name, value)
	}
	return args
}

func runBenthos(ctx context.Context, args []string, options ...service.CLIOptFunc) error {
	signal.Reset() // These commands have nothing to drain, and do not watch a context.
	status, err := service.RunCLIToCode(ctx, append(options,
		service.CLIOptSetArgs(append([]string{"apdex-stream"}, args...)...),
		service.CLIOptSetBinaryName("apdex-stream"),
		service.CLIOptSetProductName("apdex-stream"),
		service.CLIOptSetVersion(version(), ""))...)
	if err == nil && status != 0 {
		return cli.Exit("", status)
	}
	return err
}
