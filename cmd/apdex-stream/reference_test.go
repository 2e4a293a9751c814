package main

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"text/template"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"
	"github.com/urfave/cli/v2"

	"github.com/apdex-stream/apdex-stream/tests/harness"
)

var update = flag.Bool("update", false, "rewrite docs/reference")

// ownComponents get a page each. Benthos's are only listed.
var ownComponents = []string{"mssql_cdc", "kafka", "debezium_to_sign", "onec_apdex", "clickhouse_collapse", "prometheus"}

// Benthos describes its shared fields in AsciiDoc, with links into its own manual.
var asciidocLink = regexp.MustCompile(`xref:[^\[]+\[([^\]]*)\]`)

func TestTheReferenceIsCurrent(t *testing.T) {
	dir := harness.Root("docs", "reference")
	pages := referencePages(t)
	if *update {
		require.NoError(t, os.RemoveAll(dir))
		for name, text := range pages {
			harness.WriteFile(t, dir, name, text)
		}
	}
	const fix = "docs/reference is stale: run `go tool -modfile=tools/task/go.mod task reference`"
	entries, err := os.ReadDir(dir)
	require.NoError(t, err, fix)
	require.Len(t, entries, len(pages), fix)
	for name, text := range pages {
		stored, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err, fix)
		require.Equal(t, text, strings.ReplaceAll(string(stored), "\r\n", "\n"), fix)
	}
}

func referencePages(t *testing.T) map[string]string {
	templates := template.Must(template.New("").Funcs(template.FuncMap{
		"trim":     strings.TrimSpace,
		"join":     strings.Join,
		"contains": strings.Contains,
		"cell": func(text string) string {
			return strings.ReplaceAll(strings.Join(strings.Fields(asciidocLink.ReplaceAllString(text, "$1")), " "), "|", `\|`)
		},
	}).ParseFiles(filepath.Join("testdata", "reference.tmpl")))
	pages := map[string]string{}
	render := func(file, name string, data any) {
		var text bytes.Buffer
		require.NoError(t, templates.ExecuteTemplate(&text, name, data))
		pages[file] = text.String()
	}

	var index struct {
		Own   []service.TemplateDataPlugin
		Stock map[string][]string
	}
	index.Stock = map[string][]string{}
	env := service.GlobalEnvironment()
	for _, walk := range []func(func(string, *service.ConfigView)){
		env.WalkInputs, env.WalkProcessors, env.WalkOutputs, env.WalkMetrics, env.WalkCaches, env.WalkScanners, env.WalkRateLimits,
	} {
		walk(func(name string, view *service.ConfigView) {
			data, err := view.TemplateData()
			require.NoError(t, err)
			if !slices.Contains(ownComponents, name) {
				index.Stock[data.Type] = append(index.Stock[data.Type], "`"+name+"`")
				return
			}
			for _, field := range data.Fields {
				require.NotEmpty(t, strings.TrimSpace(field.Description), "%s %s: %s has no description", data.Type, name, field.FullName)
			}
			index.Own = append(index.Own, data)
			render(data.Type+"-"+name+".md", "component", data)
		})
	}
	render("README.md", "index", index)
	render("commands.md", "commands", commandPages("apdex-stream", commands()))
	return pages
}

type commandPage struct {
	*cli.Command
	Path    string
	Options [][2]string
}

func commandPages(prefix string, commands []*cli.Command) (pages []commandPage) {
	for _, command := range commands {
		if command.Hidden {
			continue
		}
		page := commandPage{Command: command, Path: prefix + " " + command.Name}
		for _, option := range command.VisibleFlags() {
			names, usage, _ := strings.Cut(option.String(), "\t")
			names, _, repeats := strings.Cut(names, " [ ")
			if usage = strings.TrimSuffix(usage, " (default: false)"); repeats {
				usage += " (may be repeated)"
			}
			page.Options = append(page.Options, [2]string{names, usage})
		}
		pages = append(append(pages, page), commandPages(page.Path, command.Subcommands)...)
	}
	return pages
}
