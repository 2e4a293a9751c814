// The certificate that SQL Server makes for itself at each start often has a negative serial number,
// which Go refuses to parse, even where it is not asked to verify it.
//go:debug x509negativeserial=1

// Command apdex-stream streams 1C time measurements from SQL Server into ClickHouse, and reports APDEX.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/apdex-stream/apdex-stream/internal/app/supervisor"
	"github.com/apdex-stream/apdex-stream/internal/redact"
	_ "github.com/apdex-stream/apdex-stream/plugins/all"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for a clean stop. A second one ends the process at once.
	context.AfterFunc(ctx, stop)
	supervisor.TuneMemory()
	os.Exit(exitStatus(execute(ctx, newApp(), os.Args[1:]...)))
}

func execute(ctx context.Context, app *cli.App, args ...string) error {
	return app.RunContext(ctx, append([]string{app.Name}, flagsFirst(app.Flags, app.Commands, args)...))
}

func newApp() *cli.App {
	return &cli.App{
		Name:         "apdex-stream",
		Usage:        "live APDEX for 1C:Enterprise, from SQL Server's change data capture through ClickHouse",
		Version:      version(),
		Flags:        runFlags(false, &cli.StringFlag{Name: "config", Aliases: []string{"c"}, Usage: "run the pipeline in `FILE`"}),
		UsageText:    "apdex-stream -c pipelines/orders.yaml\napdex-stream streams pipelines\napdex-stream COMMAND [--help]",
		Action:       rootAction,
		Commands:     withUsageErrors(commands()),
		OnUsageError: usageError,
		// Values are paths and assignments, which may hold commas.
		DisableSliceFlagSeparator: true,
		// exitStatus reports errors, once and with no password.
		ExitErrHandler: func(*cli.Context, error) {},
	}
}

// usageError ends with status 2, since 1 is an answer of some commands, and with no page of help.
func usageError(c *cli.Context, err error, _ bool) error {
	return cli.Exit(fmt.Sprintf("%v: see %s --help", err, c.Command.HelpName), 2)
}

func withUsageErrors(commands []*cli.Command) []*cli.Command {
	for _, command := range commands {
		if command.OnUsageError == nil {
			command.OnUsageError = usageError
		}
		withUsageErrors(command.Subcommands)
	}
	return commands
}

// exitStatus prints a command's error, if it has a text, and returns the status that it asks for.
func exitStatus(err error) int {
	if err == nil {
		return 0
	}
	if text := err.Error(); text != "" {
		fmt.Fprintln(os.Stderr, redact.Text(text))
	}
	if coder, ok := errors.AsType[cli.ExitCoder](err); ok {
		return coder.ExitCode()
	}
	return 1
}

// release is set by the linker in packaged builds.
var release string

func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}
