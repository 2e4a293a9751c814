package main

import "github.com/urfave/cli/v2"

func serviceCommand() *cli.Command {
	name := &cli.StringFlag{Name: "name", Value: "apdex-stream", Usage: "the service's `NAME`"}
	dir := &cli.StringFlag{Name: "dir", Value: ".", Usage: "the `FOLDER` with config.yaml, secrets.env and pipelines"}
	account := &cli.StringFlag{
		Name: "account", DefaultText: `NT SERVICE\ and the service's name`,
		Usage: "run as `DOMAIN\\USER`, whose password, unless Windows manages it, is in APDEX_SERVICE_PASSWORD",
	}
	return &cli.Command{
		Name:  "service",
		Usage: "Run the pipelines of a folder as a Windows service",
		Subcommands: []*cli.Command{
			{Name: "install", Usage: "Register the service, to start with Windows", Flags: []cli.Flag{name, dir, account}, Action: installService},
			{Name: "uninstall", Usage: "Stop and remove the service, and leave its files", Flags: []cli.Flag{name}, Action: uninstallService},
			{Name: "run", Hidden: true, Flags: []cli.Flag{name, dir}, Action: runService},
		},
	}
}
