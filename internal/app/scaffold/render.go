package scaffold

import (
	"embed"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"text/template"

	"gopkg.in/yaml.v3"

	"github.com/apdex-stream/apdex-stream/internal/onec/discover"
	"github.com/apdex-stream/apdex-stream/internal/source/cdc/dba"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
)

//go:embed templates
var templates embed.FS

// Files returns all that init writes. schema is the JSON schema of pipeline files.
func (p Project) Files(schema []byte) ([]File, error) {
	var files []File
	rendered := [][2]string{{p.PipelinePath(), "pipeline.yaml"}, {"pipelines/" + p.Domain + "_benthos_test.yaml", "test.yaml"}}
	if p.Kafka {
		rendered = append(rendered, [2]string{p.ConnectorPath(), "connector.json"})
	}
	if p.Mirror != nil {
		ddl, err := p.MirrorDDL()
		if err != nil {
			return nil, err
		}
		rendered, files = [][2]string{{p.PipelinePath(), "mirror.yaml"}}, []File{{Path: p.MirrorPath(), Content: ddl}}
	}
	scripts := dba.Scripts
	switch {
	case p.Export != "":
		rendered, scripts = [][2]string{{p.PipelinePath(), "export.yaml"}}, nil
	case p.Postgres != nil:
		rendered, scripts = append(rendered, [2]string{p.ScriptsPath() + "/" + dba.Grant, "grant-postgres.sql"}), nil
	case p.Poll:
		scripts = []string{dba.Grant}
	}
	for _, r := range rendered {
		text, err := p.render(r[1])
		if err != nil {
			return nil, err
		}
		files = append(files, File{Path: r[0], Content: text})
	}
	for _, name := range scripts {
		text, err := p.plan().Script(name)
		if err != nil {
			return nil, err
		}
		// Without the mark, Management Studio and sqlcmd read a Russian name in the system's code page.
		files = append(files, File{Path: p.ScriptsPath() + "/" + name, Content: "\ufeff" + text})
	}
	config, err := p.render("config.yaml")
	return append(files,
		File{Path: "config.yaml", Content: config, Shared: true},
		File{Path: ".gitignore", Content: "/secrets.env\n/data/\n", Shared: true},
		File{Path: "pipeline.schema.json", Content: string(schema), Shared: true},
	), err
}

// Found describes what discovery found.
func (p Project) Found() (string, error) {
	if p.Mirror != nil {
		return "", nil
	}
	return p.render("found.txt")
}

// Next tells the user what to do with the files.
func (p Project) Next() (string, error) {
	if p.Export != "" {
		return p.render("export-next.txt")
	}
	return p.render("next.txt")
}

func (p Project) render(name string) (string, error) {
	t, err := template.New(name+".tmpl").Funcs(template.FuncMap{
		"line":    oneLine,
		"literal": literal,
		"section": section,
		"source":  source,
		"indent":  func(s string) string { return "     " + strings.ReplaceAll(strings.TrimSpace(s), "\n", "\n     ") },
		"yaml": func(s string) (string, error) {
			text, err := yaml.Marshal(s)
			return strings.TrimSpace(string(text)), err
		},
		"json": func(s string) (string, error) {
			text, err := json.Marshal(s)
			return string(text), err
		},
	}).ParseFS(templates, "templates/"+name+".tmpl")
	if err != nil {
		return "", err
	}
	var text strings.Builder
	err = t.Execute(&text, p)
	return text.String(), err
}

var unsafeInComment = regexp.MustCompile(`[\pC\p{Zl}\p{Zp}]|\$\{`)

// oneLine keeps a name from the database inside its comment.
func oneLine(s string) string { return unsafeInComment.ReplaceAllString(s, " ") }

func source(t *discover.Table) string {
	if strings.ContainsAny(t.Schema, ".[]") {
		return mssql.Quote(t.Schema) + "." + t.Name
	}
	return t.Schema + "." + t.Name
}

// section returns the lines that map a table, each with its name in 1C.
func section(t *discover.Table, indent int) string {
	var lines strings.Builder
	for _, c := range append([]discover.Column{{Key: "table", Name: t.Name, Field: t.Object}}, t.Columns...) {
		line := c.Key + ": " + c.Name
		if c.Field != "" {
			line = fmt.Sprintf("%-24s # %s", line, oneLine(c.Field))
		}
		lines.WriteString("\n" + strings.Repeat(" ", indent) + line)
	}
	return lines.String()
}
