package main

import (
	"errors"

	"github.com/urfave/cli/v2"
	"gopkg.in/yaml.v3"

	"github.com/apdex-stream/apdex-stream/internal/app/config/yamlfile"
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
