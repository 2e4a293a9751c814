package main

import (
	"cmp"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/apdex-stream/apdex-stream/internal/app/pipelinefile"
	"github.com/apdex-stream/apdex-stream/internal/app/supervisor"
)

// pipelinesFolder is what streams and lint read when they are given no path.
const pipelinesFolder = "pipelines"

func streamsCommand() *cli.Command {
	return &cli.Command{
		Name:      "streams",
		Usage:     "Run every pipeline file in a folder",
		ArgsUsage: "[FOLDER | FILE | PATTERN]...",
		Description: "The default is the folder " + pipelinesFolder + ". A file that fails shows in /ready and /metrics, and stops no other. " +
			"Files that are added, edited or removed are applied while the rest run on; SIGHUP also restarts those that failed.",
		Flags: runFlags(true,
			&cli.StringFlag{Name: "observability", Aliases: []string{"o"}, Usage: "the same as --settings `FILE`"},
			&cli.BoolFlag{Name: "prefix-stream-endpoints", Value: true, Usage: "serve a component's HTTP endpoints below /NAME of its pipeline"},
			// There is no API that creates streams. Benthos's flag is accepted for scripts that pass it.
			&cli.BoolFlag{Name: "no-api", Hidden: true},
		),
		Action: runStreams,
	}
}

func runStreams(c *cli.Context) error {
	paths := pathArguments(c)
	if _, err := pipelinefile.Discover(paths...); err != nil {
		return errors.Join(err, errors.New("name the folder of the pipeline files, or write the first with `apdex-stream init`"))
	}
	l := newLoader(c)
	// In Benthos, -c before `streams` names the shared file.
	l.Alone, l.SettingsPath = false, cmp.Or(c.String("observability"), l.SettingsPath, flagValue(c, "config"))
	s, err := l.Settings(nil)
	if err != nil {
		return err
	}
	reload := make(chan os.Signal, 1)
	signal.Notify(reload, syscall.SIGHUP)
	return supervisor.Serve(c.Context, supervisor.Options{
		Settings: s, Paths: paths, Loader: l, Reload: reload,
		Watch: flagValue(c, "watcher") != "false", PrefixEndpoints: c.Bool("prefix-stream-endpoints"),
	}, version(), c.App.ErrWriter)
}

func pathArguments(c *cli.Context) []string {
	if c.Args().Present() {
		return c.Args().Slice()
	}
	return []string{pipelinesFolder}
}
