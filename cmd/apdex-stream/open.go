package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/apdex-stream/apdex-stream/internal/app/config"
	"github.com/apdex-stream/apdex-stream/internal/app/pipelinefile"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// loadPipeline reads the pipeline file that is the command's one argument, and the settings with the
// file's own sections applied, as run has them.
func loadPipeline(c *cli.Context) (*pipelinefile.File, *config.Settings, error) {
	if c.NArg() != 1 {
		return nil, nil, fmt.Errorf("name one pipeline file, as in: %s pipelines/orders.yaml", c.Command.HelpName)
	}
	s, err := loadSettings(c)
	if err != nil {
		return nil, nil, err
	}
	file, err := pipelinefile.Load(c.Args().First())
	if err != nil {
		return nil, nil, err
	}
	return file, s, s.Apply(file.Settings)
}

// withClickHouse connects for as long as use takes.
func withClickHouse(c *cli.Context, config clickhouse.Config, use func(*clickhouse.DB) error) (err error) {
	db, err := clickhouse.Open(c.Context, config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	return clickhouse.Explain(use(db))
}

// readClickHouse runs read on the server of the settings, and names that server if read fails.
func readClickHouse[T any](c *cli.Context, s *config.Settings, read func(context.Context, *clickhouse.DB) (T, error)) (result T, err error) {
	err = withClickHouse(c, s.ClickHouse, func(db *clickhouse.DB) (err error) {
		if result, err = read(c.Context, db); err != nil {
			return fmt.Errorf("%s: %w", s.ClickHouse, err)
		}
		return nil
	})
	return result, err
}
