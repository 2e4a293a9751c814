package main

import (
	"errors"
	"io"
	"strings"

	"github.com/urfave/cli/v2"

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
		Action:      runSQL,
	}
}

func runSQL(c *cli.Context) error {
	query := c.Args().First()
	if query == "-" {
		text, err := io.ReadAll(c.App.Reader)
		if err != nil {
			return err
		}
		query = strings.TrimPrefix(string(text), "\ufeff")
	}
	if c.NArg() != 1 || strings.TrimSpace(query) == "" {
		return errors.New(`give one query, in quotes, as in: apdex-stream sql "SELECT domain, sum(sign) FROM measurements GROUP BY domain"`)
	}
	format, err := report.ParseFormat(c.String("format"))
	if err != nil {
		return err
	}
	s, err := loadSettings(c)
	if err != nil {
		return err
	}
	return withClickHouse(c, s.ClickHouse, func(db *clickhouse.DB) error {
		if err := report.Query(c.Context, db, query, func(page *report.Table) error { return format(c.App.Writer, page) }); err != nil {
			return err
		}
		doubts, err := doubt.List(c.Context, db)
		for _, d := range doubts {
			_, _ = io.WriteString(c.App.ErrWriter, "WARNING: "+d.String()+"\n")
		}
		return err
	})
}
