package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"github.com/apdex-stream/apdex-stream/internal/app/config"
	"github.com/apdex-stream/apdex-stream/internal/app/load"
	"github.com/apdex-stream/apdex-stream/internal/app/pipelinefile"
	"github.com/apdex-stream/apdex-stream/internal/app/scaffold"
	"github.com/apdex-stream/apdex-stream/internal/app/supervisor"
	"github.com/apdex-stream/apdex-stream/internal/onec/export"
	"github.com/apdex-stream/apdex-stream/internal/redact"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// exportDomain is the domain of files for which the user names none.
const exportDomain = "export"

func loadCommand() *cli.Command {
	return &cli.Command{
		Name:      "load",
		Usage:     "Store 1C's XML export from files, folders or zips; no configuration is needed",
		ArgsUsage: "PATH...",
		Description: "A measurement is stored once, however often it is loaded. If the folder " + pipelinesFolder + " has a file for the domain,\n" +
			"the rows go through that file's processors. Exits with 1 if a file or a row could not be stored; the others are.",
		Flags: loaderFlags(
			&cli.StringFlag{Name: "domain", Usage: "store the rows under `NAME`, one for each infobase", DefaultText: exportDomain},
			&cli.BoolFlag{Name: "serve", Usage: "then show the page, until Ctrl-C"},
			&cli.StringFlag{Name: "pipeline", Usage: "take the domain, masking, targets and steps from the pipeline `FILE`"},
			&cli.StringFlag{Name: "time-zone", Usage: "the IANA `ZONE` of a new domain's days, such as Europe/Moscow", DefaultText: "this machine's"},
		),
		Action: runLoad,
	}
}

func runLoad(c *cli.Context) error {
	job, s, err := loadJob(c)
	if err != nil {
		return err
	}
	job.Progress("reading " + humanize.Bytes(uint64(job.Bytes)))
	return withClickHouse(c, s.ClickHouse, func(db *clickhouse.DB) error {
		result, err := job.Run(c.Context, db)
		if err != nil {
			return err
		}
		for _, failure := range result.Failures {
			job.Progress("not stored: " + redact.Printable(failure.Error()))
		}
		if _, err := io.WriteString(c.App.Writer, loadSummary(job.Domain, result, s, c.Bool("serve"))); err != nil {
			return err
		}
		if c.Bool("serve") && result.Total > 0 {
			err = supervisor.Serve(c.Context, supervisor.Options{Settings: s, Loader: &pipelinefile.Loader{}}, version(), c.App.ErrWriter)
		}
		if err == nil && (len(result.Failures) > 0 || result.DeadLetters > 0) {
			return cli.Exit("", 1)
		}
		return err
	})
}

func loadJob(c *cli.Context) (job load.Job, s *config.Settings, err error) {
	if !c.Args().Present() {
		return job, nil, errors.New("name the export's files, folders or zips, as in: apdex-stream load export.zip --serve")
	}
	job = load.Job{
		Paths: c.Args().Slice(), Domain: c.String("domain"), TimeZone: cmp.Or(c.String("time-zone"), scaffold.LocalZone()), Progress: progress(c),
		Log: slog.New(slog.NewTextHandler(c.App.ErrWriter, &slog.HandlerOptions{Level: slog.LevelWarn})),
	}
	if job.Bytes, err = export.Find(job.Paths); err != nil {
		return job, nil, err
	}
	l := newLoader(c)
	if job.File, err = fileOfDomain(l, c.String("pipeline"), job.Domain); err != nil {
		return job, nil, err
	}
	if job.File != nil {
		job.Domain = job.File.Domain()
	}
	job.Domain = cmp.Or(job.Domain, exportDomain)
	if s, err = l.Settings(job.File); err != nil {
		return job, nil, err
	}
	job.ClickHouse = s.ClickHouse
	if c.Bool("serve") {
		err = s.HTTP.Check()
	}
	return job, s, err
}

// fileOfDomain loads the named pipeline file, or else the domain's among the pipelines. It returns nil if there is none.
func fileOfDomain(l *pipelinefile.Loader, path, domain string) (*pipelinefile.File, error) {
	locations, _ := pipelinefile.Discover(pipelinesFolder) // There may be no such folder.
	for i := 0; i < len(locations) && path == ""; i++ {
		if file, err := l.Read(locations[i].Path); err == nil && file.Stores() && file.Domain() == cmp.Or(domain, exportDomain) {
			path = file.Path
		}
	}
	if path == "" {
		return nil, l.NoPipeline()
	}
	file, err := l.Read(path)
	switch {
	case err != nil:
		return nil, err
	case file.Domain() == "" || domain != "" && file.Domain() != domain:
		return nil, fmt.Errorf("%s is not the pipeline of the domain %s", path, cmp.Or(domain, "of an infobase"))
	}
	// Its own source is not read, so only the variables of the other sections must be set.
	return file, errors.Join(file.UnsetBeyondInput()...)
}

func loadSummary(domain string, r load.Result, s *config.Settings, serving bool) string {
	var text strings.Builder
	fmt.Fprintf(&text, "Read %d measurements from %d files", r.Measurements, r.Files)
	if r.Heartbeats > 0 {
		fmt.Fprintf(&text, ", %d of which had none", r.Heartbeats)
	}
	fmt.Fprintf(&text, ".\nStored %d new ones in the domain %s, which now has %d.\n", r.Added, domain, r.Total)
	if n := len(r.Failures); n > 0 {
		fmt.Fprintf(&text, "%d more files could not be stored, or only in part: see above.\n", n)
	}
	if r.DeadLetters > 0 {
		fmt.Fprintf(&text, "%d exported rows of the domain have been refused: `apdex-stream dead-letters list` says why.\n", r.DeadLetters)
	}
	first, last := r.Period()
	if first.IsZero() {
		return text.String()
	}
	from, to := first.UTC().Truncate(time.Hour).Format(time.RFC3339), last.UTC().Truncate(time.Hour).Add(time.Hour).Format(time.RFC3339)
	fmt.Fprintf(&text, "They started between %s and %s. To see them:\n", from, to)
	if !serving {
		fmt.Fprintf(&text, "  apdex-stream report --domain %s --from %s --to %s\nor add --serve for the page.\n", domain, from, to)
		return text.String()
	}
	fmt.Fprintf(&text, "  http://%s/?%s\n", s.HTTP.Address, url.Values{"domain": {domain}, "from": {from}, "to": {to}}.Encode())
	return text.String()
}
