package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"github.com/apdex-stream/apdex-stream/internal/app/doctor"
)

func previewCommand() *cli.Command {
	return &cli.Command{
		Name:      "preview",
		Usage:     "Show what a pipeline would store for a few real rows, and write nothing",
		ArgsUsage: "PIPELINE",
		Description: "It needs no CDC, and moves no checkpoint or offset. The file's processors do run. Rows for a table of your own, or from\n" +
			"steps of your own, are tried on the table in ClickHouse, if that can be reached.\n" +
			"The exit status is 1 if a row would go to dead_letters, or replace another.",
		Flags: loaderFlags(
			&cli.IntFlag{Name: "rows", Value: 3, Usage: "show up to `N` rows of each table"},
			&cli.StringFlag{Name: "format", Value: "table", Usage: "table, or json for whole rows, one on each line"},
		),
		Action: runPreview,
	}
}

func runPreview(c *cli.Context) error {
	show := map[string]func(io.Writer, doctor.Sample, int) error{"table": doctor.PrintTables, "json": doctor.PrintJSON}[c.String("format")]
	switch {
	case show == nil:
		return errors.New("--format must be table or json")
	case c.Int("rows") < 1 || c.Int("rows") > 10_000:
		return errors.New("--rows must be from 1 to 10000")
	}
	file, s, err := loadPipeline(c, newLoader(c))
	if err != nil {
		return err
	}
	pipeline, err := doctor.Open(file, s.ClickHouse)
	if err != nil {
		return err
	}
	defer func() { _ = pipeline.Close() }()
	sample, err := pipeline.Preview(c.Context, max(c.Int("rows"), doctor.SampleRows))
	if err != nil {
		return err
	}
	if c.String("format") == "json" {
		for _, caveat := range sample.Caveats() {
			_, _ = fmt.Fprintln(c.App.ErrWriter, caveat)
		}
	}
	if err := show(c.App.Writer, sample, c.Int("rows")); err != nil || len(sample.Failures)+sample.Merged == 0 {
		return err
	}
	return cli.Exit("", 1)
}
