package main

import (
	"os"

	"github.com/urfave/cli/v2"

	"github.com/apdex-stream/apdex-stream/internal/app/scaffold/editorschema"
)

func schemaCommand() *cli.Command {
	return &cli.Command{
		Name:  "schema",
		Usage: "Print the JSON schema that gives editors completion in pipeline files",
		Flags: []cli.Flag{
			// Windows PowerShell would save redirected output as UTF-16.
			&cli.StringFlag{Name: "output", Usage: "write it to `FILE`, replacing that"},
		},
		Action: func(c *cli.Context) error {
			schema, err := editorschema.Generate()
			if err != nil {
				return err
			}
			if path := c.String("output"); path != "" {
				return os.WriteFile(path, schema, 0o644)
			}
			_, err = c.App.Writer.Write(schema)
			return err
		},
	}
}
