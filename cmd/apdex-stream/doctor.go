package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/apdex-stream/apdex-stream/internal/app/doctor"
	"github.com/apdex-stream/apdex-stream/internal/app/inspect"
	"github.com/apdex-stream/apdex-stream/internal/app/pipelinefile"
)

func doctorCommand() *cli.Command {
	return &cli.Command{
		Name:        "doctor",
		Usage:       "Check SQL Server, Kafka, ClickHouse and the mapping, and give the fix for each finding",
		ArgsUsage:   "[PIPELINE...]",
		Description: "It checks the named files or folders, or else pipelines. The exit status is 1 if it finds a problem.",
		Flags:       settingsFlags(&cli.StringFlag{Name: "format", Value: "text", Usage: "text or json"}),
		Action:      runDoctor,
	}
}

func runDoctor(c *cli.Context) error {
	format := c.String("format")
	if format != "text" && format != "json" {
		return errors.New("--format must be text or json")
	}
	s, err := loadSettings(c)
	if err != nil {
		return err
	}
	paths := pathArguments(c)
	files, err := pipelinefile.Discover(paths...)
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("there are no pipeline files in %s", strings.Join(paths, ", "))
	}
	if err != nil {
		return fmt.Errorf("%w; `apdex-stream init --domain NAME` writes one", err)
	}
	// A file that runs alone may name its own ClickHouse. One that cannot be read is a finding.
	if file, err := pipelinefile.Read(files[0].Path); err == nil && len(files) == 1 && c.NArg() == 1 {
		if err := s.Apply(file.Settings); err != nil {
			return err
		}
	}
	report := inspect.Check(c.Context, s.ClickHouse, files)
	if err := c.Err(); err != nil {
		return err
	}
	if format == "json" {
		err = json.NewEncoder(c.App.Writer).Encode(report.Findings)
	} else {
		err = report.Print(c.App.Writer)
	}
	if err == nil && report.Count(doctor.Problem) > 0 {
		return cli.Exit("", 1)
	}
	return err
}
