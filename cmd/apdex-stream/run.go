package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/apdex-stream/apdex-stream/internal/app/config"
	"github.com/apdex-stream/apdex-stream/internal/app/pipelinefile"
	"github.com/apdex-stream/apdex-stream/internal/app/supervisor"
)

func runCommand() *cli.Command {
	return &cli.Command{
		Name:      "run",
		Usage:     "Run one pipeline file; the same as -c FILE",
		ArgsUsage: "FILE",
		Description: "Ends with status 0 when the input has ended or SIGTERM has drained it, " +
			"and with 1 and the cause on an error that a retry cannot mend.",
		Flags:  runFlags(false),
		Action: runOne,
	}
}

// runFlags returns the flags of the commands that run pipelines.
func runFlags(watch bool, own ...cli.Flag) []cli.Flag {
	return loaderFlags(append(own,
		&cli.StringFlag{Name: "log.level", Usage: "log at `LEVEL`: debug, info, warn, error or off"},
		&cli.BoolFlag{Name: "chilled", Usage: "run a file even if lint finds mistakes in it"},
		&cli.BoolFlag{Name: "watcher", Aliases: []string{"w"}, Value: watch, Usage: "apply changes of the files while running"},
	)...)
}

// rootAction serves apdex-stream -c FILE.
func rootAction(c *cli.Context) error {
	switch {
	case c.Args().Present():
		return fmt.Errorf("%q is not a command: see apdex-stream --help", c.Args().First())
	case c.IsSet("config"):
		return runOne(c)
	}
	return cli.ShowAppHelp(c)
}

func runOne(c *cli.Context) error {
	l, file, s, err := loadOne(c)
	if err != nil {
		return err
	}
	return serve(c, s, supervisor.Options{
		Paths: []string{file.Path}, Load: l.load, Inputs: l.inputs, Alone: true, Watch: flagValue(c, "watcher") == "true",
	})
}

// loadOne reads the one file that a command names, and config.yaml with that file's overrides.
func loadOne(c *cli.Context) (*loader, *pipelinefile.File, *config.Settings, error) {
	path := cmp.Or(c.Args().First(), flagValue(c, "config"))
	if path == "" || c.NArg() > 1 {
		return nil, nil, nil, errors.New("name one pipeline file, such as pipelines/orders.yaml; `streams` runs several")
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, nil, nil, fmt.Errorf("%s is a folder: run its files with `apdex-stream streams %[1]s`", path)
	}
	if pipelinefile.IsTest(path) {
		return nil, nil, nil, fmt.Errorf("%s holds unit tests: run them with `apdex-stream test %[1]s`", path)
	}
	l, err := newLoader(c, true)
	if err != nil {
		return nil, nil, nil, err
	}
	file, err := l.load(path)
	if err != nil {
		return nil, nil, nil, err
	}
	s, err := l.settings(flagValue(c, "settings"), file.Settings)
	return l, file, s, err
}
