package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/apdex-stream/apdex-stream/internal/app/config"
	"github.com/apdex-stream/apdex-stream/internal/app/maintain"
)

func maskCommand() *cli.Command {
	return &cli.Command{
		Name:      "mask",
		Usage:     "Mask the user names that were stored before mask_users was set",
		ArgsUsage: "PIPELINE",
		Description: "Replaces each name by its pseudonym in the measurements, kept history and the log, and seals the dead letters.\n" +
			"Restart the pipeline with the edited file first. It is safe beside the pipeline, and safe to repeat.",
		Flags: loaderFlags(),
		Action: func(c *cli.Context) error {
			return withPipeline(c, func(p *maintain.Pipeline, _ *config.Settings) error {
				done, err := p.Mask(c.Context)
				if err != nil {
					return err
				}
				_, err = fmt.Fprintf(c.App.Writer, "%s: masked %d user names and sealed %d dead letters. Backups made before now still hold them.\n",
					p.Name(), done.Names, done.Letters)
				return err
			})
		},
	}
}
