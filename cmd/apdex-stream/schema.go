package main

import (
	"github.com/urfave/cli/v2"

	"github.com/apdex-stream/apdex-stream/plugins/editorschema"
)

func schemaCommand() *cli.Command {
	return &cli.Command{
		Name:  "schema",
		Usage: "Print the JSON schema that gives editors completion in pipeline files",
		Action: func(c *cli.Context) error {
			schema, err := editorschema.Generate()
			if err != nil {
				return err
			}
			_, err = c.App.Writer.Write(schema)
			return err
		},
	}
}
