package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/apdex/incident"
	"github.com/apdex-stream/apdex-stream/internal/apdex/report"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/when"
)

func incidentsCommand() *cli.Command {
	return &cli.Command{
		Name:  "incidents",
		Usage: "List the stretches in which operations were clearly slower than usual, with their causes",
		Description: "They are worked out from the stored measurements, so no pipeline has to be running.\n" +
			"The first week of a domain only teaches what is usual. A TIME is written as for report.",
		Flags: loaderFlags(
			&cli.StringFlag{Name: "from", DefaultText: "the first measurement", Usage: "take incidents that went on at `TIME` or later"},
			&cli.StringFlag{Name: "to", DefaultText: "now", Usage: "take incidents that started before `TIME`"},
			&cli.StringSliceFlag{Name: "domain", Usage: "only the domain `NAME`"},
			&cli.StringFlag{Name: "format", Value: "table", Usage: "print as `FORMAT`: table, json, or csv for Excel"},
		),
		Action: runIncidents,
	}
}

func runIncidents(c *cli.Context) error {
	format, err := report.ParseFormat(c.String("format"))
	if err != nil {
		return err
	}
	request, err := domainsRequest(c)
	if err != nil {
		return err
	}
	s, err := loadSettings(c)
	if err != nil {
		return err
	}
	found, err := readClickHouse(c, s, request.FindIncidents)
	if err != nil {
		return err
	}
	table := report.Incidents(found.Incidents)
	if c.String("format") == "table" {
		table.Warnings, table.Empty = found.Warnings, "no incidents"
		return format(c.App.Writer, table)
	}
	warn(c, found.Warnings)
	if c.String("format") == "json" {
		return printJSON(c.App.Writer, found.Incidents)
	}
	return format(c.App.Writer, table)
}

func explainCommand() *cli.Command {
	return &cli.Command{
		Name:        "explain",
		Usage:       "Say what was unusually slow at a moment, since when, for whom and under which release",
		Description: "It looks at the half-hour around the moment:   explain --at \"yesterday 11:00\"",
		Flags: loaderFlags(
			&cli.StringFlag{Name: "at", Value: "now", Usage: "the `TIME`, written as for report"},
			&cli.StringSliceFlag{Name: "domain", Usage: "only the domain `NAME`"},
			&cli.StringFlag{Name: "format", Value: "table", Usage: "print as `FORMAT`: table or json"},
		),
		Action: runExplain,
	}
}

func runExplain(c *cli.Context) error {
	format := c.String("format")
	if format != "table" && format != "json" {
		return fmt.Errorf("--format %q: use table or json", format)
	}
	request, err := domainsRequest(c)
	if err != nil {
		return err
	}
	at, err := when.Parse(c.String("at"), time.Now())
	if err != nil {
		return fmt.Errorf("--at %q: %w", c.String("at"), err)
	}
	s, err := loadSettings(c)
	if err != nil {
		return err
	}
	all, err := readClickHouse(c, s, func(ctx context.Context, db *clickhouse.DB) ([]incident.Explanation, error) {
		all, warnings, err := request.Explain(ctx, db, at)
		warn(c, warnings)
		return all, err
	})
	switch {
	case err != nil:
		return err
	case format == "json":
		return printJSON(c.App.Writer, all)
	case len(all) == 0:
		_, err = fmt.Fprintln(c.App.Writer, "no data")
	}
	for i := 0; i < len(all) && err == nil; i++ {
		if i > 0 {
			_, _ = fmt.Fprintln(c.App.Writer)
		}
		err = report.WriteExplanation(c.App.Writer, all[i])
	}
	return err
}

// domainsRequest reads --from, --to and --domain.
func domainsRequest(c *cli.Context) (*report.Request, error) {
	if c.Args().Present() {
		return nil, fmt.Errorf("%s takes only flags, and %q is not one: put a time with a space in quotes, and choose a domain with --domain", c.Command.Name, c.Args().First())
	}
	return report.Parse(report.Options{From: c.String("from"), To: c.String("to"), Filter: apdex.Filter{Domains: c.StringSlice("domain")}}, time.Now())
}

func warn(c *cli.Context, warnings []string) {
	for _, warning := range warnings {
		_, _ = fmt.Fprintln(c.App.ErrWriter, "WARNING: "+warning)
	}
}

func printJSON[T any](w io.Writer, list []T) error {
	out := json.NewEncoder(w)
	out.SetIndent("", "  ")
	out.SetEscapeHTML(false)
	return out.Encode(list)
}
