package main

import (
	"fmt"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/apdex-stream/apdex-stream/internal/app/config"
	"github.com/apdex-stream/apdex-stream/internal/app/maintain"
)

func expireCommand() *cli.Command {
	return &cli.Command{
		Name:        "expire",
		Usage:       "Show what a shortened retention would remove, and put it in force",
		ArgsUsage:   "PIPELINE",
		Description: "A keep_history.retention that is shorter than before does nothing until this command has run with --yes.",
		Flags:       loaderFlags(&cli.BoolFlag{Name: "yes", Usage: "remove the measurements, for good"}),
		Action: func(c *cli.Context) error {
			return withPipeline(c, func(p *maintain.Pipeline, _ *config.Settings) error {
				e, err := p.Expire(c.Context, c.Bool("yes"))
				if err != nil {
					return err
				}
				rows := fmt.Sprintf("%d of %d measurements, those recorded before %s (UTC)", e.Going, e.Stored, e.Before.UTC().Format(time.DateOnly))
				text := "the file's retention would remove " + rows + ", and from then on a day's each day. To do that, add --yes"
				switch {
				case !e.Waits:
					text = "the file does not shorten the retention, so nothing waits"
				case c.Bool("yes"):
					text = "removed " + rows + ". The file's retention is now in force"
				}
				_, err = fmt.Fprintf(c.App.Writer, "%s: %s.\n", p.Name(), text)
				return err
			})
		},
	}
}
