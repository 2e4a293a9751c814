package main

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/apdex-stream/apdex-stream/internal/app/maintain"
	"github.com/apdex-stream/apdex-stream/internal/app/pipelinefile"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/source/cdc"
	"github.com/apdex-stream/apdex-stream/internal/source/kafka/timeline"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/store/checkpoint"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/plugins/kafka"
	"github.com/apdex-stream/apdex-stream/plugins/mssqlcdc"
)

const resyncEffect = "takes a new snapshot, and then removes the stored rows that the source lacks, except what keep_history keeps"

const behindDebezium = "Behind Debezium, the connector must take that snapshot, and the domain is in doubt until then."

func allowEmptyFlag() cli.Flag {
	return &cli.BoolFlag{Name: "allow-empty", Usage: "remove a table's stored rows even if the source table is empty"}
}

func acceptRestoreCommand() *cli.Command {
	return &cli.Command{
		Name:      "accept-restore",
		Usage:     "Go on from a database that was restored or replaced",
		ArgsUsage: "PIPELINE",
		Description: "A pipeline stops when its database has gone back in time, or is another one. This makes it go on from the\n" +
			"database as it is now. When next started, the pipeline\n" + resyncEffect + ".\n" + behindDebezium,
		Flags: settingsFlags(allowEmptyFlag(),
			&cli.BoolFlag{Name: "force", Usage: "behind Debezium, accept a restore that the topics do not show"}),
		Action: func(c *cli.Context) error {
			return editPlace(c, acceptInTopics, func(config cdc.Config, state *checkpoint.State) (string, error) {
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
		Description: "The pipeline, whether running now or started later,\n" + resyncEffect + ".\n" + behindDebezium,
		Flags: settingsFlags(allowEmptyFlag(),
			&cli.BoolFlag{Name: "last-snapshot", Usage: "behind Debezium, go by the snapshot that the connector has just taken"}),
		Action: func(c *cli.Context) error {
			return editPlace(c, resyncTopics, func(config cdc.Config, state *checkpoint.State) (string, error) {
				cdc.RequestResync(state, config.Tables, c.Bool("allow-empty"))
				return "Requested. The pipeline " + resyncEffect + ". `apdex-stream status` shows its progress.", nil
			})
		},
	}
}

const snapshotEffect = "have the connector take a new snapshot: the pipeline then removes the stored rows that it lacks, " +
	"except what keep_history keeps. The domain is in doubt until then."

func acceptInTopics(c *cli.Context, feed timeline.Feed) (string, error) {
	epoch, err := feed.Accept(c.Context, c.Bool("force"), c.Bool("allow-empty"))
	if errors.Is(err, timeline.ErrNoBreak) {
		return "", fmt.Errorf("%w: there is nothing to accept. If the database was restored all the same, add --force", err)
	}
	return fmt.Sprintf("Accepted as epoch %d. Start the pipeline and, if that is not done yet, %s", epoch, snapshotEffect), err
}

func resyncTopics(c *cli.Context, feed timeline.Feed) (string, error) {
	if c.Bool("last-snapshot") {
		return "Requested. The pipeline removes the stored rows that the snapshot lacks, except what keep_history keeps.", feed.Confirm(c.Context)
	}
	return "Requested. Now " + snapshotEffect, feed.Resync(c.Context, c.Bool("allow-empty"))
}

type (
	topicsEdit     func(*cli.Context, timeline.Feed) (outcome string, _ error)
	checkpointEdit func(cdc.Config, *checkpoint.State) (outcome string, _ error)
)

// editPlace applies the edit for the input of the pipeline file that is the command's one argument, and
// prints its outcome.
func editPlace(c *cli.Context, topics topicsEdit, direct checkpointEdit) error {
	file, s, err := loadPipeline(c)
	if err != nil {
		return err
	}
	var outcome string
	switch input := file.Input().Name; input {
	case mssqlcdc.Name:
		outcome, err = editCheckpoint(c, file, s.ClickHouse, direct)
	case kafka.Name:
		outcome, err = editTopics(c, file, s.ClickHouse, topics)
	default:
		err = fmt.Errorf("%s reads from %s, and only %s and %s keep their place: after a restore, raise debezium_to_sign's epoch",
			c.Args().First(), input, mssqlcdc.Name, kafka.Name)
	}
	if err == nil {
		_, err = fmt.Fprintln(c.App.Writer, outcome)
	}
	return err
}

func editTopics(c *cli.Context, file *pipelinefile.File, address clickhouse.Config, edit topicsEdit) (_ string, err error) {
	p, err := maintain.Open(c.Context, file, address)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, p.Close()) }()
	feed, err := p.OpenFeed(c.Context)
	if err != nil {
		return "", err
	}
	return edit(c, feed)
}

func editCheckpoint(c *cli.Context, file *pipelinefile.File, address clickhouse.Config, edit checkpointEdit) (outcome string, _ error) {
	parsed, err := file.Input().Parse(mssqlcdc.Spec())
	if err != nil {
		return "", err
	}
	config, err := mssqlcdc.ConfigFromParsed(parsed)
	if err != nil {
		return "", err
	}
	// Processors that cannot be built, as with a variable unset, leave it to the pipeline to find what is stored.
	pipeline := host.New(file.Name, address)
	if processors, err := file.Processors(pipeline); err == nil {
		config.Destination = mssqlcdc.Destination(pipeline, config.Tables)
		_ = processors.Close(c.Context) // they have seen no row
	}
	err = withClickHouse(c, address, func(db *clickhouse.DB) error {
		return checkpoint.Edit(c.Context, db, config.CheckpointKey, func(state *checkpoint.State) (err error) {
			if err := cdc.Inherit(c.Context, db, config.Config, state); err != nil {
				return err
			}
			if len(state.Tables) == 0 {
				return fmt.Errorf("%s has no checkpoint %q: the pipeline has not run against this ClickHouse", address, config.CheckpointKey)
			}
			outcome, err = edit(config.Config, state)
			return err
		})
	})
	return outcome, err
}
