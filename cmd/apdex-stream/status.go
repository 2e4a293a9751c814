package main

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/app/status"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

func statusCommand() *cli.Command {
	return &cli.Command{
		Name:        "status",
		Usage:       "Print each pipeline's state, position, lag, snapshot progress and last verification",
		Description: "Pipelines report to ClickHouse, so this works from any machine that can reach it.\nThe exit status is 1 if a domain is in doubt.",
		Flags: loaderFlags(
			&cli.StringFlag{Name: "domain", Usage: "only the domain `NAME`"},
			&cli.StringFlag{Name: "format", Value: "table", Usage: "print as `FORMAT`: table or json"},
			&cli.BoolFlag{Name: "check", Usage: "exit with status 1 if a pipeline needs attention, or there is none"},
		),
		Action: runStatus,
	}
}

func runStatus(c *cli.Context) error {
	if c.Args().Present() {
		return fmt.Errorf("status takes only flags, and %q is not one: to choose a domain, use --domain", c.Args().First())
	}
	write, known := map[string]func(io.Writer, []status.Pipeline) error{"table": status.WriteTable, "json": status.WriteJSON}[c.String("format")]
	if !known {
		return fmt.Errorf("--format %q: use table or json", c.String("format"))
	}
	s, err := loadSettings(c)
	if err != nil {
		return err
	}
	// Monitoring runs this, so it never migrates: an earlier release may still be using the store.
	var pipelines []status.Pipeline
	err = withClickHouse(c, s.ClickHouse, func(db *clickhouse.DB) (err error) {
		if pipelines, err = status.Check(c.Context, db); err != nil {
			return fmt.Errorf("%s: %w", s.ClickHouse, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if c.String("domain") != "" {
		var domains []string
		for _, p := range pipelines {
			if p.Domain != "" {
				domains = append(domains, p.Domain)
			}
		}
		domain, err := apdex.MatchOne("pipeline of the domain", c.String("domain"), domains)
		if err != nil {
			return fmt.Errorf("%s: %w", s.ClickHouse, err)
		}
		pipelines = slices.DeleteFunc(pipelines, func(p status.Pipeline) bool { return p.Domain != domain })
	}
	if err := write(c.App.Writer, pipelines); err != nil {
		return err
	}
	if slices.ContainsFunc(pipelines, func(p status.Pipeline) bool { return len(p.Doubts) > 0 }) {
		return errors.New("a domain is in doubt")
	}
	if c.Bool("check") && (len(pipelines) == 0 || slices.ContainsFunc(pipelines, func(p status.Pipeline) bool { return !p.Healthy })) {
		return errors.New("not every pipeline is running and healthy")
	}
	return nil
}
