package main

import (
	"errors"

	"github.com/urfave/cli/v2"

	"github.com/apdex-stream/apdex-stream/internal/store/embedded"
)

func engineCommand() *cli.Command {
	return &cli.Command{
		Name:  "engine",
		Usage: "Manage the embedded ClickHouse behind local:DIR",
		Subcommands: []*cli.Command{{
			Name:  "fetch",
			Usage: "Download the engine, or install it from a file, and print its path",
			Flags: loaderFlags(
				&cli.StringFlag{Name: "from", Usage: "use `FILE`, an archive made by npm pack, and no network"},
				&cli.StringFlag{Name: "integrity", Usage: "the archive's `DIGEST` (sha512-...), on a platform that has none pinned"},
			),
			Action: fetchEngine,
		}},
	}
}

func fetchEngine(c *cli.Context) error {
	if c.Args().Present() {
		return errors.New("engine fetch takes no arguments: name an archive with --from FILE")
	}
	_, err := loadSettings(c)
	if err != nil {
		return err
	}
	var path string
	if c.IsSet("from") {
		path, err = embedded.Install(c.Context, c.String("from"), c.String("integrity"), c.App.ErrWriter)
	} else {
		path, err = embedded.Fetch(c.Context, c.App.ErrWriter)
	}
	if err != nil {
		return err
	}
	return say(c, "%s", path)
}
