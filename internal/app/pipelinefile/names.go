package pipelinefile

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/apdex-stream/apdex-stream/internal/app/config/yamlfile"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/plugins/onecapdex"
)

// Conflicts returns a problem for each name that f shares with other, though a pipeline must have it
// to itself: its domain, and its input's place.
func (f *File) Conflicts(other *File) (problems []error) {
	check := func(section, component, field, harm string) {
		theirs := other.values(section, component, field)
		for _, n := range f.values(section, component, field) {
			if slices.ContainsFunc(theirs, func(their *yaml.Node) bool { return their.Value == n.Value }) {
				problems = append(problems, f.Problem(n, "%s %q is also used by %s, and %s: give each file its own", field, n.Value, other.Path, harm))
			}
		}
	}
	for _, section := range []string{"input", "pipeline", "output"} {
		check(section, onecapdex.Name, "domain", "each would remove the other's rows")
	}
	for name, input := range host.Inputs {
		check("input", name, input.Place, input.IfShared)
	}
	return problems
}

// values returns a field of each component of a type that the file uses. Any section's count as another's.
func (f *File) values(section, component, field string) (nodes []*yaml.Node) {
	for _, c := range find(yamlfile.Get(f.expanded, section), component) {
		if n := yamlfile.Get(c.Config, field); n != nil && n.Value != "" && !f.Incomplete[n] {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// Owner returns what the file's dead letters are filed under: its domain, or with none its table.
func (f *File) Owner() string {
	store, _ := f.Store() // A file that stores nothing has no letters.
	return cmp.Or(f.Domain(), store.Text("table"))
}

const storedNamesSQL = `SELECT groupArray(pipeline) FROM (
	SELECT toString(pipeline) AS pipeline
	FROM (SELECT pipeline, domain, toDateTime(updated_at) AS at FROM pipeline_health UNION ALL SELECT pipeline, domain, toDateTime(updated_at) FROM dead_letters)
	WHERE domain IN ($1, $3) AND ($1 != '' OR has($2, pipeline))
	GROUP BY pipeline
	ORDER BY if($1 = '', length(pipeline), max(toUnixTimestamp(at))) DESC, has($2, pipeline) DESC)`

// StoredNames returns the names under which the file has run against a store, the present one first.
//
// A pipeline is named by whoever runs it: `streams pipelines` calls pipelines/east/sales.yaml east_sales,
// which its path alone does not tell. So a command asks the store, by the file's domain, or with none
// for the longest ending of its path.
func (f *File) StoredNames(ctx context.Context, db *clickhouse.DB) (names []string, _ error) {
	if f.Running {
		return []string{f.Name}, nil
	}
	endings := []string{f.Name}
	absolute, err := filepath.Abs(f.Path)
	for dir := filepath.Dir(absolute); err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		endings = append(endings, filepath.Base(dir)+"_"+endings[len(endings)-1])
	}
	err = db.QueryRow(ctx, storedNamesSQL, f.Domain(), endings, f.Owner()).Scan(&names)
	switch {
	case err != nil && clickhouse.Code(err) != clickhouse.CodeUnknownTable:
		return nil, fmt.Errorf("read the pipelines' names: %w", err)
	case len(names) == 0:
		return endings[:1], nil
	case f.Domain() == "":
		return names[:1], nil
	}
	return names, nil
}
