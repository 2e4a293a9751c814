package main

import (
	"cmp"
	"fmt"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/apdex-stream/apdex-stream/internal/apdex/report"
	"github.com/apdex-stream/apdex-stream/internal/app/config"
	"github.com/apdex-stream/apdex-stream/internal/app/maintain"
	"github.com/apdex-stream/apdex-stream/internal/app/verify"
	"github.com/apdex-stream/apdex-stream/internal/redact"
	"github.com/apdex-stream/apdex-stream/internal/when"
)

func verifyCommand() *cli.Command {
	return &cli.Command{
		Name:      "verify",
		Usage:     "Compare ClickHouse with the source, row by row",
		ArgsUsage: "PIPELINE",
		Description: "Lists missing, extra, changed and doubled rows. Exits with 0 when the two are equal, 1 when they differ, and 2 when it\n" +
			"could not tell. It is safe beside the running pipeline. A Kafka domain with no source address is only checked\n" +
			"against its own log, which proves nothing about the source.",
		Flags: checkFlags(
			&cli.BoolFlag{Name: "repair", Usage: "mend what differs"},
			&cli.StringFlag{Name: "wait", Usage: "give capture and the pipeline this `TIME` to catch up", DefaultText: "verify.wait, 10m"},
		),
		OnUsageError: func(_ *cli.Context, err error, _ bool) error { return cli.Exit(err, int(verify.Unknown)) },
		Action: func(c *cli.Context) error {
			return runCheck(c, verify.Options{Repair: c.Bool("repair")})
		},
	}
}

func rebuildCommand() *cli.Command {
	return &cli.Command{
		Name:      "rebuild",
		Usage:     "Store a period again as the pipeline file now says, after a mistake in it",
		ArgsUsage: "PIPELINE",
		Description: "Reads the source again, or the topics of a Kafka domain that has no source address. Stores what is missing or changed,\n" +
			"and removes the rows that the file no longer makes. Restart the pipeline with the corrected file first.",
		Flags: checkFlags(
			&cli.BoolFlag{Name: "drop-history", Usage: "also remove the period's rows that keep_history protects, if the source does not have them"},
		),
		OnUsageError: func(_ *cli.Context, err error, _ bool) error { return cli.Exit(err, int(verify.Unknown)) },
		Action: func(c *cli.Context) error {
			if c.Bool("drop-history") && c.String("from") == "" {
				return cli.Exit("--drop-history needs --from: give a day that the source still has in full, or all kept history would go", int(verify.Unknown))
			}
			return runCheck(c, verify.Options{Repair: true, Rebuild: true, DropHistory: c.Bool("drop-history")})
		},
	}
}

func periodFlags(own ...cli.Flag) []cli.Flag {
	return loaderFlags(append([]cli.Flag{
		&cli.StringFlag{Name: "from", Usage: "take measurements that started at `TIME` or later: a date, RFC 3339, or an age such as 24h"},
		&cli.StringFlag{Name: "to", Usage: "take measurements that started before `TIME`"},
	}, own...)...)
}

func checkFlags(own ...cli.Flag) []cli.Flag {
	return periodFlags(append(own,
		&cli.StringFlag{Name: "source", Usage: "read SQL Server or PostgreSQL at `DSN`", DefaultText: "the input's, or the domain's in verify.sources"},
		&cli.IntFlag{Name: "rows-per-second", Usage: "read the source no faster than `N`; 0 is no limit", DefaultText: "verify.rows_per_second, 50000"},
		&cli.UintFlag{Name: "show", Value: 10, Usage: "list `N` rows of each kind of difference"},
		&cli.BoolFlag{Name: "force", Usage: "remove extra rows even if the source gave none, or the pipeline rejects some"},
	)...)
}

func runCheck(c *cli.Context, o verify.Options) error {
	var result verify.Report
	err := withPipeline(c, func(p *maintain.Pipeline, s *config.Settings) (err error) {
		if o.From, o.To, err = period(c, p.File.Zone()); err != nil {
			return err
		}
		o.Force, o.Examples, o.Progress = c.Bool("force"), int(c.Uint("show")), progress(c)
		o.RowsPerSecond = s.Verify.RowsPerSecond
		if c.IsSet("rows-per-second") {
			o.RowsPerSecond = c.Int("rows-per-second")
		}
		o.Wait = s.Verify.Wait
		if c.IsSet("wait") {
			if o.Wait, err = when.Duration(c.String("wait")); err != nil {
				return fmt.Errorf("--wait %q: %w", c.String("wait"), err)
			}
		}
		source := cmp.Or(c.String("source"), s.Verify.Sources[p.File.Domain()])
		redact.RememberDSN(source)
		if result, err = p.Verify(c.Context, source, o); err != nil {
			return err
		}
		if err := result.Print(c.App.Writer); err != nil {
			return err
		}
		_, err = fmt.Fprintf(c.App.Writer, "%s: %s\n%s", p.Name(), redact.Text(result.Summary()), nextStep(p, o, result))
		return err
	})
	switch {
	case err != nil:
		return cli.Exit("could not tell: "+err.Error(), int(verify.Unknown))
	case result.Outcome() != verify.Equal:
		return cli.Exit("", int(result.Outcome()))
	}
	return nil
}

func nextStep(p *maintain.Pipeline, o verify.Options, result verify.Report) (advice string) {
	if result.Against == "log" {
		advice += "The log cannot show a change that never arrived. To compare with the database, add --source DSN.\n"
	}
	if result.Outcome() == verify.Different && !o.Repair && result.Found().Total() > result.Found()[verify.Merged] {
		advice += "To mend it, add --repair.\n"
	}
	if t := result.Tables[0]; o.Rebuild && !o.DropHistory && result.Against == verify.AgainstTheSource && t.Kept > 0 {
		advice += fmt.Sprintf("keep_history protects the rows recorded before %s. If the mistake gave such rows wrong keys, run this again with --from and --drop-history.\n",
			time.Now().Add(-p.KeepAge()).In(p.File.Zone()).Format(time.DateOnly))
	}
	return advice
}

func period(c *cli.Context, zone *time.Location) (from, to time.Time, err error) {
	return report.ParsePeriod(c.String("from"), c.String("to"), time.Now(), zone)
}

func progress(c *cli.Context) func(string) {
	return func(text string) { _, _ = fmt.Fprintln(c.App.ErrWriter, redact.Text(text)) }
}
