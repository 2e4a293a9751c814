package main

import (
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
		Action: withBackupFile(func(c *cli.Context, config clickhouse.Config, path string) error {
			return withClickHouse(c, config, func(db *clickhouse.DB) error {
				s, err := backup.Write(c.Context, db, path, percentLines(c.App.ErrWriter, "Saving"))
				if err != nil {
					return err
				}
				return summarize(c, db, s, fmt.Sprintf("Saved %d rows of %d tables from %s to %s.", s.Rows, s.Tables, config, path))
			})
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
		Action: withBackupFile(func(c *cli.Context, config clickhouse.Config, path string) error {
			file, err := backup.Open(c.Context, path, percentLines(c.App.ErrWriter, "Checking"))
			if err != nil {
				return err
			}
			return withClickHouse(c, config, func(db *clickhouse.DB) error {
				s, err := file.Restore(c.Context, db, percentLines(c.App.ErrWriter, "Restoring"))
				if err != nil {
					return err
				}
				return summarize(c, db, s, fmt.Sprintf("Restored %d rows of %d tables to %s, as of %s. Start the pipelines: they catch up from there.",
					s.Rows, s.Tables, config, s.TakenAt.Format(time.RFC3339)))
			})
		}),
	}
}

func withBackupFile(run func(c *cli.Context, config clickhouse.Config, path string) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		if c.NArg() != 1 {
			return fmt.Errorf("name one file, as in: %s apdex.backup", c.Command.HelpName)
		}
		s, err := loadSettings(c)
		if err != nil {
			return err
		}
		return run(c, s.ClickHouse, c.Args().First())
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
	if err != nil {
		return err
	}
	for _, d := range doubts {
		outcome += "\nWARNING: " + d.String()
	}
	_, err = fmt.Fprintln(c.App.Writer, outcome)
	return err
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
