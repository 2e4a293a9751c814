package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/apdex/report"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

func reportCommand() *cli.Command {
	const filter, compare, sla, working, choosing = "Filters (each may be repeated):", "Comparison:", "SLA:", "Working time:", "Choosing T:"
	return &cli.Command{
		Name:  "report",
		Usage: "Print APDEX by operation, the most harmful first",
		Description: `A TIME is a date or a time in the domain's zone (2026-03, 01.03.2026 09:00, yesterday, last-month), RFC 3339, or an age (90m, 7d).

   Is it slow now?             report --from 1h
   For whom?                   report --from 1h --operation NAME --by user
   Since when?                 report --from 7d --operation NAME --by hour
   Did the release cause it?   report --release latest
   Was the SLA met?            report --from 2026-03-01 --to 2026-04-01 --sla 0.85 --hours 9-18 --days mon-fri --by domain
   What should T be?           report --from 3mo --suggest-target 0.85
   The month for a manager     report --from last-month --to this-month --baseline previous --hours 9-18 --days mon-fri --output month.xlsx`,
		Flags: loaderFlags(
			&cli.StringFlag{Name: "from", Usage: "take measurements that started at `TIME` or later"},
			&cli.StringFlag{Name: "to", Usage: "take measurements that started before `TIME`"},
			&cli.StringSliceFlag{Name: "by", DefaultText: "operation", Usage: "group by `KEYS`: domain, operation, user, session, client, version, and one of 5m, hour, day, week, month"},
			&cli.StringFlag{Name: "targets", DefaultText: "current, and historical with --sla", Usage: "score by `WHICH` targets: current, or historical for those in force at the time"},
			&cli.IntFlag{Name: "limit", DefaultText: "all", Usage: "print the first `N` rows"},
			&cli.StringFlag{Name: "format", DefaultText: "table, or by the ending of --output", Usage: "write as `FORMAT`: table, json, csv, xlsx, or yaml for suggested targets"},
			&cli.StringFlag{Name: "output", Usage: "write to `FILE`, in place of the terminal"},
			&cli.StringFlag{Name: "language", Aliases: []string{"lang"}, Value: "en", Usage: "give a workbook its headings in `LANGUAGE`: en or ru"},

			&cli.StringSliceFlag{Category: filter, Name: "domain", Usage: "only the domain `NAME`"},
			&cli.StringSliceFlag{Category: filter, Name: "operation", Usage: "only the operation with this `NAME` or UUID"},
			&cli.StringSliceFlag{Category: filter, Name: "user", Usage: "only the user `NAME`"},
			&cli.StringSliceFlag{Category: filter, Name: "client", Usage: "only the client `KIND`"},
			&cli.StringSliceFlag{Category: filter, Name: "config-version", Usage: "only this `VERSION` of the configuration"},
			&cli.BoolFlag{Category: filter, Name: "without-per-unit", Usage: "leave out the per-unit rows of long operations"},
			&cli.BoolFlag{Category: filter, Name: "profile-only", Usage: "only the operations of the domain's profile, as in 1C's report"},

			&cli.StringFlag{Category: compare, Name: "baseline", Usage: "compare with the `previous` period of the same length"},
			&cli.StringFlag{Category: compare, Name: "release", Usage: "compare the week after the release of `VERSION`, or of the latest, with the week before"},
			&cli.StringFlag{Category: compare, Name: "baseline-from", Usage: "compare with the period from `TIME`"},
			&cli.StringFlag{Category: compare, Name: "baseline-to", Usage: "compare with the period before `TIME`"},
			&cli.StringSliceFlag{Category: compare, Name: "baseline-version", Usage: "compare --config-version with this `VERSION`"},

			&cli.StringFlag{Category: sla, Name: "sla", Usage: "print the share of intervals at or above `LEVEL`: a score such as 0.85, or a level such as good"},
			&cli.StringFlag{Category: sla, Name: "interval", DefaultText: "hour", Usage: "score each `STEP`: 5m, hour or day"},

			&cli.StringFlag{Category: working, Name: "hours", DefaultText: "all", Usage: "count only the working `HOURS`, such as 09:00-18:00"},
			&cli.StringFlag{Category: working, Name: "days", DefaultText: "all", Usage: "count only the working `DAYS`, such as mon-fri"},

			&cli.StringFlag{Category: choosing, Name: "suggest-target", Usage: "add the least T at which each operation reaches `SCORE`, such as 0.85"},
			&cli.StringFlag{Category: choosing, Name: "try-target", Aliases: []string{"what-if"}, Usage: "add the score that a T of `SECONDS` would give, and change nothing"},
		),
		Action: runReport,
	}
}

func runReport(c *cli.Context) error {
	if c.Args().Present() {
		return fmt.Errorf("report takes only flags, and %q is not one: to choose a domain, use --domain", c.Args().First())
	}
	format, err := reportFormat(c)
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
		Baseline: c.String("baseline"), Release: c.String("release"), SuggestTarget: c.String("suggest-target"), TryTarget: c.String("try-target"),
		SLA: c.String("sla"), Interval: c.String("interval"), Hours: c.String("hours"), Days: c.String("days"),
	}, time.Now())
	if err != nil {
		return err
	}
	s, err := loadSettings(c)
	if err != nil {
		return err
	}
	// Nothing is written until all is read, so that a failure leaves an older file as it was.
	var out bytes.Buffer
	warnings, err := readClickHouse(c, s, func(ctx context.Context, db *clickhouse.DB) ([]string, error) {
		if format == "xlsx" {
			book, err := request.Workbook(ctx, db, (*report.Request).FindIncidents)
			if err != nil {
				return nil, err
			}
			return book.Warnings, book.Write(&out, c.String("language") == "ru")
		}
		table, err := request.Run(ctx, db)
		if err != nil {
			return nil, err
		}
		write := report.WriteTargets
		if format != "yaml" {
			write, _ = report.ParseFormat(format) // reportFormat has checked it.
		}
		return table.Warnings, write(&out, table)
	})
	if err != nil {
		return err
	}
	if format != "table" {
		warn(c, warnings)
	}
	if path := c.String("output"); path != "" {
		return os.WriteFile(path, out.Bytes(), 0o666)
	}
	_, err = out.WriteTo(c.App.Writer)
	return err
}

func reportFormat(c *cli.Context) (string, error) {
	formats := []string{"table", "json", "csv", "xlsx", "yaml"}
	format := c.String("format")
	if ending := strings.ToLower(strings.TrimPrefix(filepath.Ext(c.String("output")), ".")); format == "" && slices.Contains(formats, ending) {
		format = ending
	}
	format = cmp.Or(format, "table")
	switch {
	case !slices.Contains(formats, format):
		return "", fmt.Errorf("--format %q: use table, json, csv, xlsx or yaml", format)
	case format == "xlsx" && c.String("output") == "":
		return "", errors.New("--format xlsx needs a file: add --output report.xlsx")
	case format == "yaml" && c.String("suggest-target") == "":
		return "", errors.New("--format yaml prints suggested targets: add --suggest-target 0.85")
	case c.String("language") != "en" && c.String("language") != "ru":
		return "", fmt.Errorf("--language %q: use en or ru", c.String("language"))
	}
	return format, nil
}
