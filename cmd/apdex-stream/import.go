package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/apdex-stream/apdex-stream/internal/app/config"
	"github.com/apdex-stream/apdex-stream/internal/app/maintain"
	"github.com/apdex-stream/apdex-stream/internal/app/maintain/classic"
	"github.com/apdex-stream/apdex-stream/internal/app/verify"
	"github.com/apdex-stream/apdex-stream/internal/redact"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

func importCommand() *cli.Command {
	return &cli.Command{
		Name:      "import",
		Usage:     "Load the history in a classic pipeline's ClickHouse table",
		ArgsUsage: "PIPELINE",
		Description: "The table's live rows go through the pipeline's own processors, and are stored at the lowest version: whatever the\n" +
			"stream says of a row wins. It is safe to repeat, and beside the running pipeline. The classic table is only read.",
		Flags: periodFlags(
			&cli.StringFlag{Name: "table", Usage: "read the classic table `DATABASE.TABLE`"},
			&cli.StringFlag{Name: "classic-dsn", Usage: "find it on the ClickHouse at `DSN`", DefaultText: "the pipeline's own"},
			&cli.StringSliceFlag{Name: "map", Usage: "take a field from a column or an SQL expression: `FIELD=SQL`, as in duration=duration_ms/1000"},
			&cli.StringFlag{Name: "where", Usage: "take only the rows that meet the condition `SQL`", DefaultText: "those of the pipeline's domain"},
			&cli.BoolFlag{Name: "dry-run", Usage: "count, show a few rows, and store none"},
		),
		Action: func(c *cli.Context) error {
			return withPipeline(c, func(p *maintain.Pipeline, _ *config.Settings) error { return runImport(c, p) })
		},
	}
}

func runImport(c *cli.Context, p *maintain.Pipeline) (err error) {
	from := classic.Options{Table: c.String("table"), Where: c.String("where"), Map: map[string]string{}}
	if from.Table == "" {
		return errors.New("name the classic table with --table DATABASE.TABLE")
	}
	for _, item := range c.StringSlice("map") {
		field, expression, _ := strings.Cut(item, "=")
		if strings.TrimSpace(expression) == "" {
			return fmt.Errorf("--map %q: write FIELD=COLUMN, as in session=session_number", item)
		}
		from.Map[strings.TrimSpace(field)] = strings.TrimSpace(expression)
	}
	if from.From, from.To, err = period(c, p.File.Zone()); err != nil {
		return err
	}
	db := p.DB
	if dsn := c.String("classic-dsn"); dsn != "" {
		redact.RememberDSN(dsn)
		if db, err = clickhouse.OpenExisting(c.Context, clickhouse.Config{DSN: dsn}); err != nil {
			return fmt.Errorf("--classic-dsn: %w", err)
		}
		defer func() { err = errors.Join(err, db.Close()) }()
	}
	table, err := p.OpenClassic(c.Context, db, from)
	if err != nil {
		return err
	}
	_, _ = fmt.Fprintf(c.App.Writer, "Reading %s\n  %s\n", from.Table, strings.Join(table.Notes, "\n  "))

	o := verify.Options{From: from.From, To: from.To, Repair: !c.Bool("dry-run"), Progress: progress(c)}
	verb := "imported"
	if !o.Repair {
		verb, o.Examples = "to import", 5
	}
	census, result, err := p.Import(c.Context, table, o)
	if err != nil {
		return err
	}
	added := result.Found[verify.Missing]
	var out strings.Builder
	line := func(n uint64, what string) { fmt.Fprintf(&out, "%10d %s\n", n, what) }
	line(census.Live, "live rows")
	line(census.Doubles, "doubles among them, taken once")
	line(census.Marked, "rows marked as deleted, left out")
	line(census.Orphans, "orphan deletes, left out")
	line(census.Live-min(census.Live, uint64(result.Expected)+result.Rejected), "dropped by the pipeline's filters, its retention or the period")
	line(result.Rejected, "rejected by the pipeline")
	line(uint64(result.Expected)-added, "known already")
	line(added, verb)
	for i, reason := range result.Reasons {
		result.Reasons[i] = redact.Printable(reason)
	}
	for _, example := range result.Examples {
		fmt.Fprintf(&out, "           %s\n", example.Key)
	}
	if p.KeepAge() == 0 {
		out.WriteString("The pipeline has no keep_history, so a repair or a resync will remove the imported rows that 1C has already deleted.\n")
	}
	if _, err := fmt.Fprint(c.App.Writer, out.String()); err != nil || result.Rejected == 0 {
		return err
	}
	return fmt.Errorf("correct --map and run this again, which adds only what is missing; the first rows were rejected because:\n  %s",
		strings.Join(result.Reasons, "\n  "))
}
