package main

import (
	"encoding/json"
	"errors"

	"github.com/urfave/cli/v2"

	"github.com/apdex-stream/apdex-stream/internal/app/doctor"
	"github.com/apdex-stream/apdex-stream/internal/source"
)

func doctorCommand() *cli.Command {
	return &cli.Command{
		Name:        "doctor",
		Usage:       "Check SQL Server, Kafka, ClickHouse and the mapping, and give the fix for each finding",
		ArgsUsage:   "[PIPELINE...]",
		Description: "It checks the named files or folders, or else pipelines. The exit status is 1 if it finds a problem.",
		Flags:       loaderFlags(&cli.StringFlag{Name: "format", Value: "text", Usage: "text or json"}),
		Action:      runDoctor,
	}
}

func runDoctor(c *cli.Context) error {
	format := c.String("format")
	if format != "text" && format != "json" {
		return errors.New("--format must be text or json")
	}
	var report doctor.Report
	files, s, err := loadAll(c, report.Unreadable)
	if err != nil {
		return err
	}
	report.Check(c.Context, s.ClickHouse, files)
	if err := c.Err(); err != nil {
		return err
	}
	if format == "json" {
		err = json.NewEncoder(c.App.Writer).Encode(report.Findings)
	} else {
		err = report.Print(c.App.Writer)
	}
	if err == nil && report.Count(source.Problem) > 0 {
		return cli.Exit("", 1)
	}
	return err
}
