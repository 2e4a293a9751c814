package main

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os/signal"
	"path/filepath"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/apdex-stream/apdex-stream/internal/app/config/yamlfile"
	"github.com/apdex-stream/apdex-stream/internal/source/debezium"
)

// bloblCommand stands in for Benthos's, which may exit before it has printed its last result.
func bloblCommand() *cli.Command {
	return &cli.Command{
		Name: "blobl", Usage: "Try a Bloblang mapping on documents from standard input, one on each line", ArgsUsage: "MAPPING",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "file", Aliases: []string{"f"}, Usage: "read the mapping from `FILE`"},
			&cli.BoolFlag{Name: "raw", Aliases: []string{"r"}, Usage: "take each line as text, not as JSON"},
			&cli.BoolFlag{Name: "pretty", Aliases: []string{"p"}, Usage: "indent the results"},
			&cli.StringSliceFlag{Name: "env-file", Aliases: []string{"e"}, Usage: "set environment variables from `FILE`"},
			&cli.IntFlag{Name: "max-token-length", Value: debezium.MaxMessageBytes, Usage: "refuse a line of more than `N` bytes"},
			&cli.IntFlag{Name: "threads", Aliases: []string{"t"}, Hidden: true},
		},
		Subcommands: []*cli.Command{{
			Name: "server", Usage: "Serve Benthos's editor of mappings", SkipFlagParsing: true,
			Action: func(c *cli.Context) error {
				return runBenthos(c.Context, append([]string{"blobl", "server"}, c.Args().Slice()...))
			},
		}},
		Action: blobl,
	}
}

func blobl(c *cli.Context) error {
	signal.Reset() // Reading standard input does not watch a context.
	written, err := []byte(c.Args().First()), newLoader(c).ApplyEnv()
	if err == nil && c.IsSet("file") {
		written, err = yamlfile.ReadText(c.String("file"))
	}
	text, unset := yamlfile.Substitute(string(written))
	if err := cmp.Or(err, unset); err != nil {
		return err
	}
	// Imports are relative to the mapping's file.
	mapping, err := bloblang.NewEnvironment().WithCustomImporter(func(name string) ([]byte, error) {
		if !filepath.IsAbs(name) {
			name = filepath.Join(filepath.Dir(c.String("file")), name)
		}
		return yamlfile.ReadText(name)
	}).Parse(text)
	if mistake, ok := errors.AsType[*bloblang.ParseError](err); ok {
		return errors.New(mistake.ErrorMultiline())
	} else if err != nil {
		return err
	}
	lines := bufio.NewScanner(c.App.Reader)
	lines.Buffer(nil, c.Int("max-token-length"))
	for lines.Scan() {
		msg := service.NewMessage(lines.Bytes())
		if c.Bool("raw") {
			msg.SetStructured(lines.Bytes())
		}
		var result []byte
		if msg, err = msg.BloblangQuery(mapping); err != nil {
			_, _ = fmt.Fprintln(c.App.ErrWriter, "failed to execute map:", err)
			continue
		} else if msg != nil {
			result, _ = msg.AsBytes() // A mapping's result is text or JSON.
		}
		if indented := new(bytes.Buffer); c.Bool("pretty") && json.Indent(indented, result, "", "  ") == nil {
			result = indented.Bytes()
		}
		if _, err := fmt.Fprintf(c.App.Writer, "%s\n", result); err != nil {
			return err
		}
	}
	return lines.Err()
}
