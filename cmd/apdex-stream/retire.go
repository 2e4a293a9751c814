package main

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/apdex-stream/apdex-stream/internal/app/maintain"
	"github.com/apdex-stream/apdex-stream/internal/store/replica"
)

func retireCommand() *cli.Command {
	return &cli.Command{
		Name:      "retire",
		Usage:     "Remove a stopped domain's checkpoint, alerts and tile, and its data if asked",
		ArgsUsage: "PIPELINE|DOMAIN",
		Description: "The domain's measurements stay, and `report --domain` still scores them, unless --data is given.\n" +
			"A Kafka domain's offsets are removed only when its file is named, which says where the brokers are.",
		Flags:  loaderFlags(&cli.BoolFlag{Name: "data", Usage: "also remove all of the domain's rows, for good"}),
		Action: runRetire,
	}
}

func runRetire(c *cli.Context) (err error) {
	if c.NArg() != 1 {
		return errors.New("name one pipeline file or domain, as in: apdex-stream retire pipelines/orders.yaml")
	}
	file, s, err := loadNamed(c)
	if err != nil {
		return err
	}
	name := c.Args().First()
	if file != nil {
		name = file.Domain()
	}
	if name == "" {
		return fmt.Errorf("%s has no onec_apdex, and so no domain", c.Args().First())
	}
	db, err := replica.Open(c.Context, s.ClickHouse, name)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	domain, err := maintain.FindDomain(c.Context, db, name)
	if err != nil {
		return err
	}
	note, err := domain.Retire(c.Context, file)
	if err != nil {
		return err
	}
	outcome := "Its measurements are kept; --data removes them."
	if c.Bool("data") {
		removed, err := domain.RemoveData(c.Context)
		if err != nil {
			return err
		}
		outcome = fmt.Sprintf("Its data is removed: %d measurements.", removed)
	}
	_, err = fmt.Fprintf(c.App.Writer, "Retired %s. %s\n%s", name, outcome, note)
	return err
}
