package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/app/maintain"
	"github.com/apdex-stream/apdex-stream/internal/app/pipelinefile"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/doubt"
)

func mendCommand() *cli.Command {
	return &cli.Command{
		Name:      "mend",
		Usage:     "Check the store's files, and heal what is damaged from the log or the source",
		ArgsUsage: "[PIPELINE...]",
		Description: "It reads all stored data against its checksums, sets damaged parts aside, and heals the named files or folders,\n" +
			"or else pipelines. The exit status is 1 if a domain is still in doubt.",
		Flags:  loaderFlags(),
		Action: runMend,
	}
}

func runMend(c *cli.Context) error {
	var problems []error
	files, s, err := loadAll(c, func(_ string, err error) { problems = append(problems, err) })
	if err := errors.Join(append(problems, err)...); err != nil {
		return err
	}
	return withClickHouse(c, s.ClickHouse, func(db *clickhouse.DB) error {
		if err := maintain.SetAsideDamaged(c.Context, db, func(table, part string) { _ = say(c, "%s: the part %s is damaged", table, part) }); err != nil {
			return err
		}
		for _, file := range slices.DeleteFunc(files, func(f *pipelinefile.File) bool { return !f.Stores() }) {
			var outcome string
			p, err := maintain.Open(c.Context, file, s.ClickHouse)
			if err == nil {
				outcome, err = p.Heal(c.Context, s.Verify)
				err = errors.Join(err, p.Close())
			}
			if err != nil {
				problems = append(problems, fmt.Errorf("%s: %w", file.Name, err))
			} else if outcome != "" {
				_ = say(c, "%s: %s", file.Name, outcome)
			}
		}
		doubts, err := doubt.List(c.Context, db)
		for _, d := range doubts {
			problems = append(problems, errors.New(d.String()))
		}
		if err := errors.Join(append(problems, err)...); err != nil {
			return err
		}
		return say(c, "Every part of %s matches its checksums, and no domain is in doubt.", s.ClickHouse)
	})
}

func acceptLossCommand() *cli.Command {
	return &cli.Command{
		Name:        "accept-loss",
		Usage:       "End a domain's doubt about damaged parts whose rows cannot be had again",
		ArgsUsage:   "DOMAIN",
		Description: "It changes no row. Doubts with other causes stay.",
		Flags:       loaderFlags(),
		Action:      onStore("orders", acceptLoss),
	}
}

func acceptLoss(c *cli.Context, _ clickhouse.Config, db *clickhouse.DB) error {
	doubts, err := doubt.List(c.Context, db)
	if err != nil {
		return err
	}
	doubts = slices.DeleteFunc(doubts, func(d doubt.Doubt) bool { return !d.Lasting && d.Kind != doubt.Damage })
	if len(doubts) == 0 {
		return errors.New("no domain is in doubt over damaged parts, so there is nothing to accept")
	}
	var domains []string
	for _, d := range doubts {
		domains = append(domains, d.Domain)
	}
	domain, err := apdex.MatchOne("domain with a loss", c.Args().First(), domains)
	if err != nil {
		return err
	}
	parts, err := doubt.NoticeLostParts(c.Context, db)
	if err != nil {
		return err
	}
	if err := doubt.MarkHealed(c.Context, db, slices.DeleteFunc(parts, func(p doubt.LostPart) bool { return p.Domain != domain })); err != nil {
		return err
	}
	for _, d := range slices.DeleteFunc(doubts, func(d doubt.Doubt) bool { return d.Domain != domain }) {
		if err := doubt.Clear(c.Context, db, domain, d.Kind); err != nil {
			return err
		}
		_, _ = fmt.Fprintf(c.App.Writer, "Accepted: %s.\n", d.Cause)
	}
	return nil
}
