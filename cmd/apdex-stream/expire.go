package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/app/config"
	"github.com/apdex-stream/apdex-stream/internal/app/maintain"
)

func expireCommand() *cli.Command {
	return &cli.Command{
		Name:        "expire",
		Usage:       "Show what an edit of keep_history would remove, and put it in force",
		ArgsUsage:   "PIPELINE",
		Description: "A shorter retention, a higher older_than or a change to a mirror gives up no stored history until this command has run with --yes.",
		Flags:       loaderFlags(&cli.BoolFlag{Name: "yes", Usage: "remove the measurements, for good"}),
		Action: func(c *cli.Context) error {
			return withPipeline(c, func(p *maintain.Pipeline, _ *config.Settings) error {
				e, err := p.Expire(c.Context, c.Bool("yes"))
				if err != nil {
					return err
				}
				_, err = fmt.Fprintf(c.App.Writer, "%s: %s\n", p.Name(), expiryText(e, c.Bool("yes")))
				return err
			})
		},
	}
}

func expiryText(e apdex.Expiry, done bool) string {
	rows := fmt.Sprintf("%d of %d measurements, those recorded before %s (UTC)", e.Going, e.Stored, e.Before.UTC().Format(time.DateOnly))
	var said []string
	switch {
	case e.Waits && done:
		said = append(said, "removed "+rows+". The file's retention is now in force.")
	case e.Waits:
		said = append(said, "the file's retention would remove "+rows+", and from then on a day's each day.")
	}
	switch {
	case e.Exposed > 0 && done:
		said = append(said, fmt.Sprintf("%d old measurements are no longer spared: the next resync or repair removes those that 1C lacks.", e.Exposed))
	case e.Exposed > 0:
		said = append(said, fmt.Sprintf("%d old measurements would no longer be spared: a resync or a repair would remove those that 1C lacks.", e.Exposed))
	}
	switch {
	case said == nil:
		return "the file keeps no less than before, so nothing waits."
	case !done:
		said = append(said, "To do that, add --yes.")
	}
	return strings.Join(said, " ")
}
