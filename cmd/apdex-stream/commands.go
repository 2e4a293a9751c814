package main

import "github.com/urfave/cli/v2"

// commands lists the subcommands in the order that help shows them.
func commands() []*cli.Command {
	return []*cli.Command{
		runCommand(),
		streamsCommand(),
		loadCommand(),
		reportCommand(),
		incidentsCommand(),
		explainCommand(),
		statusCommand(),
		notifyCommand(),
		sqlCommand(),
		verifyCommand(),
		rebuildCommand(),
		resyncCommand(),
		acceptRestoreCommand(),
		deadLettersCommand(),
		importCommand(),
		maskCommand(),
		expireCommand(),
		retireCommand(),
		backupCommand(),
		restoreCommand(),
		mendCommand(),
		acceptLossCommand(),
		addReplicaCommand(),
		engineCommand(),
		lintCommand(),
		echoCommand(),
		serviceCommand(),
		initCommand(),
		doctorCommand(),
		previewCommand(),
		schemaCommand(),
		testCommand(),
		benthosCommand("list", "List the components and Bloblang functions that a pipeline can use"),
		bloblCommand(),
		createCommand(),
		benthosCommand("template", "Work with Benthos component templates"),
	}
}
