package main

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/urfave/cli/v2"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/app/config"
	"github.com/apdex-stream/apdex-stream/internal/app/maintain"
	"github.com/apdex-stream/apdex-stream/internal/redact"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/deadletter"
)

func deadLettersCommand() *cli.Command {
	id := func(verb string) cli.Flag {
		return &cli.StringSliceFlag{Name: "id", Usage: verb + " only the letter with this `ID`"}
	}
	return &cli.Command{
		Name:  "dead-letters",
		Usage: "List the events that could not be stored, and replay them after a fix",
		Subcommands: []*cli.Command{{
			Name: "list", Usage: "Show dead letters with their reasons, oldest first", ArgsUsage: "[PIPELINE]",
			Flags: loaderFlags(id("show"),
				&cli.StringFlag{Name: "domain", Usage: "show only the letters of `DOMAIN`"},
				&cli.UintFlag{Name: "limit", Usage: "show at most `N`; 0 is all", DefaultText: "50 as text, all as JSON"},
				&cli.StringFlag{Name: "format", Value: "text", Usage: "text or json"},
				&cli.BoolFlag{Name: "raw", Usage: "add each event as it arrived, unless it is sealed"},
			),
			Action: listDeadLetters,
		}, {
			Name: "replay", Usage: "Run a pipeline's dead letters through it again, and remove those that it takes", ArgsUsage: "PIPELINE",
			Flags:  loaderFlags(id("replay")),
			Action: replayDeadLetters,
		}, {
			Name: "discard", Usage: "Remove dead letters for good", ArgsUsage: "PIPELINE",
			Flags:  loaderFlags(id("remove"), &cli.BoolFlag{Name: "all", Usage: "remove all of the pipeline's letters"}),
			Action: discardDeadLetters,
		}},
	}
}

// eachLetterPage visits the letters that the arguments select. PIPELINE is a file, or its name.
func eachLetterPage(c *cli.Context, visit func(*clickhouse.DB, []deadletter.Letter) error) error {
	if c.NArg() > 1 {
		return errors.New("name one pipeline at most")
	}
	file, s, err := loadNamed(c)
	if err != nil {
		return err
	}
	return withClickHouse(c, s.ClickHouse, func(db *clickhouse.DB) (err error) {
		filter := deadletter.Filter{Pipelines: c.Args().Slice(), Domain: c.String("domain")}
		if file != nil {
			filter.Owner = file.Owner()
			if filter.Pipelines, err = file.StoredNames(c.Context, db); err != nil {
				return err
			}
		}
		if filter.Domain != "" {
			known, err := deadletter.Domains(c.Context, db)
			if err != nil {
				return err
			}
			if filter.Domain, err = apdex.MatchOne("domain", filter.Domain, known); err != nil {
				return err
			}
		}
		return deadletter.Pages(c.Context, db, filter, c.StringSlice("id"), func(page []deadletter.Letter) error { return visit(db, page) })
	})
}

func listDeadLetters(c *cli.Context) error {
	asJSON, limit := c.String("format") == "json", c.Uint("limit")
	if !asJSON && c.String("format") != "text" {
		return fmt.Errorf("--format %q: use text or json", c.String("format"))
	}
	if !asJSON && !c.IsSet("limit") {
		limit = 50
	}
	var total, shown uint
	separator := "["
	err := eachLetterPage(c, func(_ *clickhouse.DB, page []deadletter.Letter) (err error) {
		for _, l := range page {
			if total++; err != nil || limit > 0 && shown == limit {
				continue
			}
			if shown++; asJSON {
				err, separator = writeLetterJSON(c.App.Writer, separator, l, c.Bool("raw")), ","
			} else {
				err = writeLetter(c.App.Writer, l, c.Bool("raw"))
			}
		}
		return err
	})
	switch {
	case err != nil:
	case asJSON:
		_, err = fmt.Fprintln(c.App.Writer, strings.TrimSuffix(separator, ",")+"\n]")
	case shown < total:
		_, err = fmt.Fprintf(c.App.Writer, "Dead letters: %d, of which %d are shown; --limit 0 shows all.\n", total, shown)
	default:
		_, err = fmt.Fprintf(c.App.Writer, "Dead letters: %d\n", total)
	}
	return err
}

func writeLetter(w io.Writer, l deadletter.Letter, raw bool) error {
	lines := []string{strings.TrimSpace(strings.Join([]string{l.ID, l.FailedAt.UTC().Format(time.RFC3339), l.Pipeline, l.Origin}, "  ")), l.Reason}
	if !l.Replayable {
		lines[0] += "  (too old to replay)"
	}
	if raw && l.Sealed() {
		lines = append(lines, "(the event is sealed, since the pipeline masks some of it)")
	} else if raw {
		lines = append(lines, l.Raw)
	}
	for i, line := range lines {
		lines[i] = redact.Printable(line)
	}
	_, err := fmt.Fprintln(w, strings.Join(lines, "\n    "))
	return err
}

func writeLetterJSON(w io.Writer, separator string, l deadletter.Letter, raw bool) error {
	letter := struct {
		ID          string    `json:"id"`
		Pipeline    string    `json:"pipeline"`
		Domain      string    `json:"domain"`
		SourceTable string    `json:"source_table"`
		Origin      string    `json:"origin"`
		FailedAt    time.Time `json:"failed_at"`
		Replayable  bool      `json:"replayable"`
		Sealed      bool      `json:"sealed"`
		Reason      string    `json:"reason"`
		Raw         string    `json:"raw,omitempty"`
		RawBase64   string    `json:"raw_base64,omitempty"`
	}{
		ID: l.ID, Pipeline: l.Pipeline, Domain: l.Domain, SourceTable: l.SourceTable, Origin: l.Origin,
		FailedAt: l.FailedAt.UTC(), Replayable: l.Replayable, Sealed: l.Sealed(), Reason: l.Reason,
	}
	raw = raw && !l.Sealed()
	if raw && utf8.ValidString(l.Raw) {
		letter.Raw = l.Raw
	} else if raw {
		letter.RawBase64 = base64.StdEncoding.EncodeToString([]byte(l.Raw))
	}
	text, err := json.Marshal(letter)
	if err == nil {
		_, err = fmt.Fprintf(w, "%s\n%s", separator, text)
	}
	return err
}

func replayDeadLetters(c *cli.Context) error {
	return withPipeline(c, func(p *maintain.Pipeline, _ *config.Settings) error {
		result, err := p.Replay(c.Context, c.StringSlice("id"))
		_, printErr := fmt.Fprintf(c.App.Writer, "%s: %d replayed, %d failed again, %d too old\n", p.Name(), result.Done, result.Failed, result.TooOld)
		problems := []error{err, printErr}
		if result.Failed > 0 {
			problems = append(problems, fmt.Errorf("those that failed are kept; the first reason: %s", redact.Printable(result.Reason)))
		}
		if result.TooOld > 0 {
			problems = append(problems, fmt.Errorf("a letter that was 14 days old when the store was upgraded could bring back a deleted row: "+
				"run `apdex-stream verify %[1]s --repair` instead, and then `apdex-stream dead-letters discard %[1]s`", p.File.Path))
		}
		return errors.Join(problems...)
	})
}

func discardDeadLetters(c *cli.Context) error {
	if c.Args().First() == "" || c.Bool("all") == (len(c.StringSlice("id")) > 0) {
		return errors.New("name a pipeline, and either --id ID or --all")
	}
	removed := 0
	err := eachLetterPage(c, func(db *clickhouse.DB, page []deadletter.Letter) error {
		if err := deadletter.Remove(c.Context, db, page); err != nil {
			return err
		}
		removed += len(page)
		return nil
	})
	return errors.Join(err, say(c, "Dead letters removed: %d", removed))
}
