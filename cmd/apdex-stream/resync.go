package main

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/apdex-stream/apdex-stream/internal/cdc"
	"github.com/apdex-stream/apdex-stream/internal/checkpoint"
	"github.com/apdex-stream/apdex-stream/internal/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/mssql"
	"github.com/apdex-stream/apdex-stream/plugins/mssqlcdc"
)

const resyncEffect = "takes a new snapshot, and then removes the stored rows that the source lacks, except what keep_history keeps"

func allowEmptyFlag() cli.Flag {
	return &cli.BoolFlag{Name: "allow-empty", Usage: "remove a table's stored rows even if the source table is empty"}
}

func acceptRestoreCommand() *cli.Command {
	return &cli.Command{
		Name:      "accept-restore",
		Usage:     "Go on from a database that was restored or replaced",
		ArgsUsage: "PIPELINE",
		Description: "A pipeline stops when its database has gone back in time, or is another one. This makes its checkpoint belong to the\n" +
			"database as it is now. When next started, the pipeline\n" + resyncEffect + ".",
		Flags: settingsFlags(allowEmptyFlag()),
		Action: func(c *cli.Context) error {
			return editCheckpoint(c, func(config cdc.Config, state *checkpoint.State) (string, error) {
				source, err := mssql.Open(config.DSN)
				if err != nil {
					return "", err
				}
				defer func() { _ = source.Close() }()
				now, err := mssql.ReadDatabase(c.Context, source)
				if err != nil {
					return "", fmt.Errorf("SQL Server at %s: %w", source.Address, mssql.Explain(err))
				}
				switch err := cdc.Recognize(c.Context, source, now, state.Progress); {
				case err == nil:
					return "", fmt.Errorf("%s is the database that the checkpoint belongs to, and has not been restored since: there is nothing to accept", source.Address)
				case !errors.Is(err, cdc.ErrRestored) && !errors.Is(err, cdc.ErrOtherDatabase):
					return "", err
				}
				err = cdc.AcceptRestore(state, now.Identity, c.Bool("allow-empty"))
				return fmt.Sprintf("Accepted %s as epoch %d. Start the pipeline: it %s.", source.Address, state.Epoch, resyncEffect), err
			})
		},
	}
}

func resyncCommand() *cli.Command {
	return &cli.Command{
		Name:        "resync",
		Usage:       "Have a pipeline read its tables again and remove what has vanished",
		ArgsUsage:   "PIPELINE",
		Description: "The pipeline, whether running now or started later,\n" + resyncEffect + ".",
		Flags:       settingsFlags(allowEmptyFlag()),
		Action: func(c *cli.Context) error {
			return editCheckpoint(c, func(config cdc.Config, state *checkpoint.State) (string, error) {
				cdc.RequestResync(state, config.Tables, c.Bool("allow-empty"))
				return "Requested. The pipeline " + resyncEffect + ". `apdex-stream status` shows its progress.", nil
			})
		},
	}
}

// editCheckpoint changes the checkpoint of the pipeline file that is the command's one argument, and
// prints what edit returns.
func editCheckpoint(c *cli.Context, edit func(cdc.Config, *checkpoint.State) (string, error)) error {
	file, s, err := loadPipeline(c)
	if err != nil {
		return err
	}
	if input := file.Input().Name; input != mssqlcdc.Name {
		return fmt.Errorf("%s reads from %s, and only %s keeps a checkpoint: behind Debezium, have the connector take a snapshot, "+
			"raise debezium_to_sign's epoch after a restore, and run `apdex-stream verify --repair`", c.Args().First(), input, mssqlcdc.Name)
	}
	parsed, err := file.Input().Parse(mssqlcdc.Spec())
	if err != nil {
		return err
	}
	config, err := mssqlcdc.ConfigFromParsed(parsed)
	if err != nil {
		return err
	}
	var outcome string
	err = withClickHouse(c, s.ClickHouse, func(db *clickhouse.DB) error {
		return checkpoint.Edit(c.Context, db, config.CheckpointKey, func(state *checkpoint.State) (err error) {
			if len(state.Tables) == 0 {
				return fmt.Errorf("%s has no checkpoint %q: the pipeline has not run against this ClickHouse", s.ClickHouse, config.CheckpointKey)
			}
			outcome, err = edit(config.Config, state)
			return err
		})
	})
	if err == nil {
		_, err = fmt.Fprintln(c.App.Writer, outcome)
	}
	return err
}
