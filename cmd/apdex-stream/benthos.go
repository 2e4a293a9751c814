package main

import (
	"bytes"
	"context"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"
)

// benthosCommand hands a subcommand, with its flags, to Benthos's own command line.
func benthosCommand(name, usage string) *cli.Command {
	return &cli.Command{
		Name:            name,
		Usage:           usage,
		SkipFlagParsing: true,
		HideHelp:        true,
		Action: func(c *cli.Context) error {
			// These commands have nothing to drain, and do not watch a context.
			signal.Reset()
			if err := newLoader(c).ApplyEnv(); err != nil {
				return err
			}
			args := slices.Clone(os.Args)
			if name == "test" {
				searchFolders(args[len(args)-c.NArg():])
				if err := escapeSecrets(); err != nil {
					return err
				}
			}
			err := runBenthos(c.Context, args...)
			if name == "blobl" && err == nil {
				awaitBloblOutput()
			}
			return err
		},
	}
}

// searchFolders rewrites each bare folder in the form that Benthos searches.
func searchFolders(args []string) {
	for i, arg := range args {
		// Windows ignores dots at the end of a path, so folder/... is a folder there.
		if info, err := os.Stat(arg); err == nil && info.IsDir() && !strings.HasSuffix(arg, "...") {
			args[i] = filepath.Clean(arg) + "/..."
		}
	}
}

var secretVariable = regexp.MustCompile(`(?i)(DSN|PASSWORD|SECRET|TOKEN)$`)

// escapeSecrets makes secrets fit the single quotes that they stand in: Benthos's test runner pastes
// variables into a file's text before it parses it.
func escapeSecrets() error {
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); secretVariable.MatchString(name) {
			if err := os.Setenv(name, strings.ReplaceAll(value, "'", "''")); err != nil {
				return err
			}
		}
	}
	return nil
}

// awaitBloblOutput keeps blobl's last result from being lost. Benthos prints from a goroutine that it
// neither waits for nor exposes, so the only sign of its end is that its stack has gone.
func awaitBloblOutput() {
	stacks := make([]byte, 1<<20)
	for bytes.Contains(stacks[:runtime.Stack(stacks, true)], []byte("/internal/cli/blobl.run.")) {
		time.Sleep(time.Millisecond)
	}
}

func runBenthos(ctx context.Context, args ...string) error {
	status, err := service.RunCLIToCode(ctx,
		service.CLIOptSetArgs(args...),
		service.CLIOptSetBinaryName("apdex-stream"),
		service.CLIOptSetProductName("apdex-stream"),
		service.CLIOptSetVersion(version(), ""))
	if err == nil && status != 0 {
		return cli.Exit("", status)
	}
	return err
}
