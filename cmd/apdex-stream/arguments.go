package main

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// flagsFirst moves a command's flags in front of its arguments. The flag parser stops at the first
// argument, and would take `verify orders.yaml --repair` for two files.
func flagsFirst(flags []cli.Flag, commands []*cli.Command, args []string) []string {
	var front, rest []string
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if arg == "--" {
			return slices.Concat(front, []string{arg}, rest, args[i+1:])
		}
		if len(arg) > 1 && arg[0] == '-' {
			front = append(front, arg)
			if takesValue(flags, strings.TrimLeft(arg, "-")) {
				if i++; i == len(args) {
					return front // the parser says that the value is missing
				}
				front = append(front, args[i])
			}
			continue
		}
		if at := slices.IndexFunc(commands, func(c *cli.Command) bool { return c.HasName(arg) }); at >= 0 && rest == nil {
			if commands[at].SkipFlagParsing {
				return slices.Concat(front, args[i:])
			}
			return slices.Concat(front, []string{arg}, flagsFirst(commands[at].Flags, commands[at].Subcommands, args[i+1:]))
		}
		rest = append(rest, arg)
	}
	return slices.Concat(front, rest)
}

func takesValue(flags []cli.Flag, name string) bool {
	return slices.ContainsFunc(flags, func(flag cli.Flag) bool {
		documented, ok := flag.(cli.DocGenerationFlag)
		return ok && documented.TakesValue() && slices.Contains(flag.Names(), name)
	})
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
