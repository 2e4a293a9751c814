package main

import (
	"errors"
	"os"

	"github.com/urfave/cli/v2"
	"gopkg.in/yaml.v3"

	"github.com/apdex-stream/apdex-stream/internal/app/config/yamlfile"
	"github.com/apdex-stream/apdex-stream/internal/app/scaffold/editorschema"
)

func echoCommand() *cli.Command {
	return &cli.Command{
		Name:      "echo",
		Usage:     "Print a pipeline file and config.yaml as they would run, with passwords hidden",
		ArgsUsage: "FILE",
		Flags:     loaderFlags(),
		Action: func(c *cli.Context) error {
			file, s, err := loadPipeline(c, newLoader(c))
			if err != nil {
				return err
			}
			pipeline, err := file.Scrubbed()
			if err != nil {
				return err
			}
			var root yaml.Node
			if err := root.Encode(s); err != nil {
				return err
			}
			root.Content = append(root.Content, pipeline.Content...)
			yamlfile.HideSecrets(&root)

			encoder := yaml.NewEncoder(c.App.Writer)
			encoder.SetIndent(2)
			return errors.Join(encoder.Encode(&root), encoder.Close())
		},
	}
}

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
