package main

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/apdex-stream/apdex-stream/internal/app/maintain/backup"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/doubt"
)

func backupCommand() *cli.Command {
	return &cli.Command{
		Name:        "backup",
		Usage:       "Save the whole store to a file, while pipelines run",
		ArgsUsage:   "FILE",
		Description: "The file has every table and view of the database. An older backup of that name is replaced once the new one is whole.",
		Flags:       loaderFlags(),
		Action: onStore("apdex.backup", func(c *cli.Context, config clickhouse.Config, db *clickhouse.DB) error {
			s, err := backup.Write(c.Context, db, c.Args().First(), percentLines(c.App.ErrWriter, "Saving"))
			if err != nil {
				return err
			}
			return summarize(c, db, s, fmt.Sprintf("Saved %d rows of %d tables from %s to %s.", s.Rows, s.Tables, config, c.Args().First()))
		}),
	}
}

func restoreCommand() *cli.Command {
	return &cli.Command{
		Name:        "restore",
		Usage:       "Fill an empty store from a backup",
		ArgsUsage:   "FILE",
		Description: "The store may be of another kind than the one that was saved. Pipelines then catch up by themselves.",
		Flags:       loaderFlags(),
		Action: onStore("apdex.backup", func(c *cli.Context, config clickhouse.Config, db *clickhouse.DB) error {
			file, err := backup.Open(c.Context, c.Args().First(), percentLines(c.App.ErrWriter, "Checking"))
			if err != nil {
				return err
			}
			s, err := file.Restore(c.Context, db, percentLines(c.App.ErrWriter, "Restoring"))
			if err != nil {
				return err
			}
			return summarize(c, db, s, fmt.Sprintf("Restored %d rows of %d tables to %s, as of %s. Start the pipelines: they catch up from there.",
				s.Rows, s.Tables, config, s.TakenAt.Format(time.RFC3339)))
		}),
	}
}

// percentLines prints whole lines, which suit a log too: the first, and then one every few seconds.
func percentLines(w io.Writer, verb string) backup.Progress {
	var last time.Time
	return func(done, total int64) {
		if time.Since(last) >= 5*time.Second {
			last = time.Now()
			_, _ = fmt.Fprintf(w, "%s: %d%%\n", verb, 100*done/max(total, 1))
		}
	}
}

func summarize(c *cli.Context, db *clickhouse.DB, s backup.Summary, outcome string) error {
	for _, what := range s.LeftOut {
		outcome += "\nLeft out " + what
	}
	doubts, err := doubt.List(c.Context, db)
	for _, d := range doubts {
		outcome += "\nWARNING: " + d.String()
	}
	return errors.Join(say(c, "%s", outcome), err)
}

func addReplicaCommand() *cli.Command {
	return &cli.Command{
		Name:        "add-replica",
		Usage:       "Give a new or replaced server of the cluster the tables that the others have",
		Description: "List the new server in the ClickHouse address first. ClickHouse then fetches the rows.",
		Flags:       loaderFlags(),
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return fmt.Errorf("add-replica takes no arguments: list %q in the ClickHouse address", c.Args().First())
			}
			s, err := loadSettings(c)
			if err != nil {
				return err
			}
			return backup.AddReplicas(c.Context, s.ClickHouse, func(server string, objects int) {
				_, _ = fmt.Fprintf(c.App.Writer, "%s: %d tables and views added\n", server, objects)
			})
		},
	}
}
