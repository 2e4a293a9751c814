package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/apdex-stream/apdex-stream/internal/app/maintain"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

const behindDebezium = "Behind Debezium, the connector must take that snapshot, and the domain is in doubt until then."

func acceptRestoreCommand() *cli.Command {
	return resyncing(&cli.Command{
		Name:  "accept-restore",
		Usage: "Go on from a database that was restored or replaced",
		Description: "A pipeline stops when its database has gone back in time, or is another one. This makes it go on from the\n" +
			"database as it is now. When next started, the pipeline\n" + host.ResyncEffect + ".\n" + behindDebezium,
		Flags: []cli.Flag{&cli.BoolFlag{Name: "force", Usage: "behind Debezium, accept a restore that the topics do not show"}},
	}, true)
}

func resyncCommand() *cli.Command {
	return resyncing(&cli.Command{
		Name:        "resync",
		Usage:       "Have a pipeline read its tables again and remove what has vanished",
		Description: "The pipeline, whether running now or started later,\n" + host.ResyncEffect + ".\n" + behindDebezium,
		Flags:       []cli.Flag{&cli.BoolFlag{Name: "last-snapshot", Usage: "behind Debezium, go by the snapshot that the connector has just taken"}},
	}, false)
}

func resyncing(command *cli.Command, restored bool) *cli.Command {
	command.ArgsUsage = "PIPELINE"
	command.Flags = loaderFlags(append(command.Flags, &cli.BoolFlag{Name: "allow-empty", Usage: "remove a table's stored rows even if the source table is empty"})...)
	command.Action = func(c *cli.Context) error {
		file, s, err := loadPipeline(c, newLoader(c))
		if err != nil {
			return err
		}
		return withClickHouse(c, s.ClickHouse.For(file.Domain()), func(db *clickhouse.DB) error {
			request := host.Resync{Restored: restored, Force: c.Bool("force"), AllowEmpty: c.Bool("allow-empty"), LastSnapshot: c.Bool("last-snapshot")}
			outcome, err := maintain.Resync(c.Context, db, s.ClickHouse, file, request)
			if err == nil {
				_, err = fmt.Fprintln(c.App.Writer, outcome)
			}
			return err
		})
	}
	return command
}
