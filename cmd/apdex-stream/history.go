package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/app/maintain"
)

func expireCommand() *cli.Command {
	return &cli.Command{
		Name:        "expire",
		Usage:       "Show what an edit of keep_history would remove, and put it in force",
		ArgsUsage:   "PIPELINE",
		Description: "A shorter retention, a higher older_than or a change to a mirror gives up no stored history until this command has run with --yes.",
		Flags:       loaderFlags(&cli.BoolFlag{Name: "yes", Usage: "remove the measurements, for good"}),
		Action: onPipeline(func(c *cli.Context, p *maintain.Pipeline) (string, error) {
			e, err := p.Expire(c.Context, c.Bool("yes"))
			return expiryText(e, c.Bool("yes")), err
		}),
	}
}

func expiryText(e apdex.Expiry, done bool) string {
	rows := fmt.Sprintf("%d of %d measurements, those recorded before %s (UTC)", e.Going, e.Stored, e.Before.UTC().Format(time.DateOnly))
	var said []string
	switch {
	case e.Waits && done:
		said = append(said, "removed "+rows+". The file's retention is now in force.")
	case e.Waits:
		said = append(said, "the file's retention would remove "+rows+", and then one more day's measurements every day.")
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

func maskCommand() *cli.Command {
	return &cli.Command{
		Name:      "mask",
		Usage:     "Mask the user names that were stored before mask_users was set",
		ArgsUsage: "PIPELINE",
		Description: "Replaces each name by its pseudonym in the measurements, kept history and the log, and seals the dead letters.\n" +
			"Restart the pipeline with the edited file first. It is safe beside the pipeline, and safe to repeat.",
		Flags: loaderFlags(),
		Action: onPipeline(func(c *cli.Context, p *maintain.Pipeline) (string, error) {
			done, err := p.Mask(c.Context)
			return fmt.Sprintf("masked %d user names and sealed %d dead letters. Backups made before now still hold them.", done.Names, done.Letters), err
		}),
	}
}
