package main

import (
	"cmp"
	"fmt"

	"github.com/urfave/cli/v2"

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
	l := newLoader(c)
	file, s, err := loadPipeline(c, l)
	if err != nil {
		supervisor.AnnounceRefusal(c.Context, l, cmp.Or(c.Args().First(), flagValue(c, "config")), err)
		return err
	}
	return supervisor.Serve(c.Context, supervisor.Options{Settings: s, Paths: []string{file.Path}, Loader: l, Watch: flagValue(c, "watcher") == "true"}, version(), c.App.ErrWriter)
}
