package main

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/apdex-stream/apdex-stream/internal/app/config"
	"github.com/apdex-stream/apdex-stream/internal/app/config/envfile"
)

// settingsFlags returns the flags that loadSettings reads, followed by a command's own.
func settingsFlags(own ...cli.Flag) []cli.Flag {
	return append(own,
		&cli.StringFlag{
			Name: "settings", Usage: "read what all domains share from `FILE`",
			DefaultText: config.DefaultPath + ", if it exists",
		},
		&cli.StringSliceFlag{Name: "env-file", Aliases: []string{"e"}, Usage: "set environment variables from `FILE`, over those of secrets.env and of the environment"},
	)
}

// loadSettings applies secrets.env and the --env-file flags, and reads config.yaml. Call it before reading a pipeline
// file, whose variables may be in those files.
func loadSettings(c *cli.Context) (*config.Settings, error) {
	if err := envfile.ApplyOver(secretsPath(c), flagValues(c, "env-file")...); err != nil {
		return nil, err
	}
	return config.Load(flagValue(c, "settings"))
}

// secretsPath returns the place of secrets.env: beside config.yaml, or in the working folder.
func secretsPath(c *cli.Context) string {
	return filepath.Join(filepath.Dir(settingsPath(c)), envfile.Secrets)
}

// settingsPath returns the file that is named in place of config.yaml, if any.
func settingsPath(c *cli.Context) string {
	if c.Command.Name == "streams" {
		// In Benthos, -c before `streams` names the shared file.
		return cmp.Or(c.String("observability"), flagValue(c, "settings"), flagValue(c, "config"))
	}
	return flagValue(c, "settings")
}

// flagValue returns a flag that may stand before or after the subcommand's name.
func flagValue(c *cli.Context, name string) string {
	for _, level := range c.Lineage() {
		if level.Command != nil && slices.Contains(level.LocalFlagNames(), name) {
			return level.String(name)
		}
	}
	return ""
}

// flagValues collects a repeatable flag from before and after the subcommand's name.
func flagValues(c *cli.Context, name string) (values []string) {
	for _, level := range slices.Backward(c.Lineage()) {
		if level.Command != nil && slices.Contains(level.LocalFlagNames(), name) {
			values = append(values, level.StringSlice(name)...)
		}
	}
	return values
}
