package main

import (
	"io"

	"github.com/urfave/cli/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/apdex-stream/apdex-stream/internal/apdex/report"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/doubt"
)

func sqlCommand() *cli.Command {
	return &cli.Command{
		Name:        "sql",
		Usage:       "Run a query on the store, which it cannot change",
		ArgsUsage:   "QUERY",
		Description: "With - for QUERY, it is read from standard input.",
		Flags:       loaderFlags(&cli.StringFlag{Name: "format", Value: "table", Usage: "print as `FORMAT`: table, json, or csv for Excel"}),
		Action:      onStore(`"SELECT domain, sum(sign) FROM measurements GROUP BY domain"`, runSQL),
	}
}

func runSQL(c *cli.Context, _ clickhouse.Config, db *clickhouse.DB) error {
	query := []byte(c.Args().First())
	format, err := report.ParseFormat(c.String("format"))
	if err == nil && string(query) == "-" {
		query, err = io.ReadAll(transform.NewReader(c.App.Reader, unicode.BOMOverride(transform.Nop)))
	}
	if err != nil {
		return err
	}
	if err := report.Query(c.Context, db, string(query), func(page *report.Table) error { return format(c.App.Writer, page) }); err != nil {
		return err
	}
	doubts, err := doubt.List(c.Context, db)
	for _, d := range doubts {
		_, _ = io.WriteString(c.App.ErrWriter, "WARNING: "+d.String()+"\n")
	}
	return err
}
