package main

import (
	"fmt"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/apdex/report"
)

func reportCommand() *cli.Command {
	const filter, compare, sla = "Filters (each may be repeated):", "Comparison:", "SLA:"
	return &cli.Command{
		Name:  "report",
		Usage: "Print APDEX by operation, the most harmful first",
		Description: `A TIME is a date or a time in the domain's zone (2026-03, 01.03.2026 09:00, yesterday, last-month), RFC 3339, or an age (90m, 7d).

   Is it slow now?             report --from 1h
   For whom?                   report --from 1h --operation NAME --by user
   Since when?                 report --from 7d --operation NAME --by hour
   Did the release cause it?   report --config-version 2.5.18.4 --baseline-version 2.5.17.9
   Was the SLA met?            report --from 2026-03-01 --to 2026-04-01 --sla 0.85 --hours 9-18 --days mon-fri --by domain`,
		Flags: loaderFlags(
			&cli.StringFlag{Name: "from", Usage: "take measurements that started at `TIME` or later"},
			&cli.StringFlag{Name: "to", Usage: "take measurements that started before `TIME`"},
			&cli.StringSliceFlag{Name: "by", DefaultText: "operation", Usage: "group by `KEYS`: domain, operation, user, client, version, and one of 5m, hour, day"},
			&cli.StringFlag{Name: "targets", DefaultText: "current, and historical with --sla", Usage: "score by `WHICH` targets: current, or historical for those in force at the time"},
			&cli.IntFlag{Name: "limit", DefaultText: "all", Usage: "print the first `N` rows"},
			&cli.StringFlag{Name: "format", Value: "table", Usage: "print as `FORMAT`: table, json, or csv for Excel"},

			&cli.StringSliceFlag{Category: filter, Name: "domain", Usage: "only the domain `NAME`"},
			&cli.StringSliceFlag{Category: filter, Name: "operation", Usage: "only the operation with this `NAME` or UUID"},
			&cli.StringSliceFlag{Category: filter, Name: "user", Usage: "only the user `NAME`"},
			&cli.StringSliceFlag{Category: filter, Name: "client", Usage: "only the client `KIND`"},
			&cli.StringSliceFlag{Category: filter, Name: "config-version", Usage: "only this `VERSION` of the configuration"},
			&cli.BoolFlag{Category: filter, Name: "without-per-unit", Usage: "leave out the per-unit rows of long operations"},
			&cli.BoolFlag{Category: filter, Name: "profile-only", Usage: "only the operations of the domain's profile, as in 1C's report"},

			&cli.StringFlag{Category: compare, Name: "baseline-from", Usage: "compare with the period from `TIME`"},
			&cli.StringFlag{Category: compare, Name: "baseline-to", Usage: "compare with the period before `TIME`"},
			&cli.StringSliceFlag{Category: compare, Name: "baseline-version", Usage: "compare --config-version with this `VERSION`"},

			&cli.StringFlag{Category: sla, Name: "sla", Usage: "print the share of intervals at or above `LEVEL`: a score such as 0.85, or a level such as good"},
			&cli.StringFlag{Category: sla, Name: "interval", DefaultText: "hour", Usage: "score each `STEP`: 5m, hour or day"},
			&cli.StringFlag{Category: sla, Name: "hours", DefaultText: "all", Usage: "count only the working `HOURS`, such as 09:00-18:00"},
			&cli.StringFlag{Category: sla, Name: "days", DefaultText: "all", Usage: "count only the working `DAYS`, such as mon-fri"},
		),
		Action: runReport,
	}
}

func runReport(c *cli.Context) error {
	if c.Args().Present() {
		return fmt.Errorf("report takes only flags, and %q is not one: to choose a domain, use --domain", c.Args().First())
	}
	format, err := report.ParseFormat(c.String("format"))
	if err != nil {
		return err
	}
	request, err := report.Parse(report.Options{
		From: c.String("from"), To: c.String("to"), By: c.StringSlice("by"), Targets: c.String("targets"), Limit: c.Int("limit"),
		Filter: apdex.Filter{
			Domains: c.StringSlice("domain"), Operations: c.StringSlice("operation"), Users: c.StringSlice("user"),
			Clients: c.StringSlice("client"), Versions: c.StringSlice("config-version"),
			WithoutPerUnit: c.Bool("without-per-unit"), ProfileOnly: c.Bool("profile-only"),
		},
		BaselineFrom: c.String("baseline-from"), BaselineTo: c.String("baseline-to"), BaselineVersions: c.StringSlice("baseline-version"),
		SLA: c.String("sla"), Interval: c.String("interval"), Hours: c.String("hours"), Days: c.String("days"),
	}, time.Now())
	if err != nil {
		return err
	}
	s, err := loadSettings(c)
	if err != nil {
		return err
	}
	table, err := readClickHouse(c, s, request.Run)
	if err != nil {
		return err
	}
	if c.String("format") != "table" {
		for _, warning := range table.Warnings {
			_, _ = fmt.Fprintln(c.App.ErrWriter, "WARNING: "+warning)
		}
	}
	return format(c.App.Writer, table)
}
