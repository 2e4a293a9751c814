package backup

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/columnar"
)

// Object is a table or a view.
type Object struct {
	Name   string `ch:"name"   json:"name"`
	Engine string `ch:"engine" json:"engine"`
	// DDL is its CREATE statement as its server printed it.
	DDL string `ch:"ddl" json:"ddl"`
	// Columns are those that are stored, each with its type.
	Columns []string `ch:"columns" json:"columns"`
	Types   []string `ch:"types"   json:"types"`

	UUID string `ch:"id"   json:"-"`
	Rows uint64 `ch:"rows" json:"-"`
}

const objectsSQL = `SELECT name, engine, create_table_query AS ddl, toString(uuid) AS id, ifNull(total_rows, 0) AS rows,
	stored.2 AS columns, stored.3 AS types
FROM system.tables LEFT JOIN (
	SELECT table AS name, arraySort(groupArray((position, system.columns.name, type))) AS stored
	FROM system.columns WHERE database = currentDatabase() AND default_kind NOT IN ('ALIAS', 'EPHEMERAL') GROUP BY table
) AS c USING name
WHERE database = currentDatabase()
ORDER BY name
SETTINGS show_table_uuid_in_table_create_query_if_not_nil = 0, join_use_nulls = 0`

func listObjects(ctx context.Context, db *clickhouse.DB) (objects []Object, _ error) {
	if err := db.Select(ctx, &objects, objectsSQL); err != nil {
		return nil, fmt.Errorf("list the tables of %s: %w", db.Database, err)
	}
	return objects, nil
}

// holdsRows is false for a view, and for a table whose rows are elsewhere or do not last.
func (o Object) holdsRows() bool {
	return strings.HasSuffix(o.Engine, "MergeTree") && !strings.HasPrefix(o.Name, ".inner")
}

func (o Object) isView() bool { return o.Engine == "View" || o.Engine == "MaterializedView" }

func (o Object) columnList() string {
	quoted := make([]string, len(o.Columns))
	for i, name := range o.Columns {
		quoted[i] = clickhouse.Quote(name)
	}
	return strings.Join(quoted, ", ")
}

func (o Object) structure() string {
	columns := make([]string, len(o.Columns))
	for i, name := range o.Columns {
		columns[i] = clickhouse.Quote(name) + " " + o.Types[i]
	}
	return strings.Join(columns, ", ")
}

const (
	literal    = `'(?:[^'\\]|\\.)*'`
	identifier = "(?:`(?:[^`\\\\]|\\\\.)*`|\\w+)"
)

var (
	head = regexp.MustCompile(`^CREATE (TABLE|VIEW|MATERIALIZED VIEW) ` + identifier + `\.` + identifier)
	// token matches whole strings and names too, so that nothing inside them is taken for syntax.
	token = regexp.MustCompile(literal +
		`|ENGINE = (?:(?:Replicated|Shared)(\w*MergeTree)\(` + literal + `, ` + literal + `(, |\))|(\w*MergeTree))` +
		`|DEFINER = \S+ SQL SECURITY DEFINER` +
		`|(` + identifier + `)\.(` + identifier + `)|` + identifier)
)

// renamed returns the DDL with a clause after the object's name, and no database before it.
func (o Object) renamed(clause string) string {
	match := head.FindStringSubmatch(o.DDL)
	if match == nil {
		return o.DDL
	}
	return "CREATE " + match[1] + " " + clickhouse.Quote(o.Name) + " " + clause + o.DDL[len(match[0]):]
}

// definition returns the statement that creates the object in db: under its name, and replicated only
// if db is a cluster.
func (m Manifest) definition(o Object, db *clickhouse.DB) string {
	var onCluster, replicated string
	if db.Cluster != "" {
		onCluster, replicated = "ON CLUSTER "+clickhouse.Quote(db.Cluster), "Replicated"
	}
	return token.ReplaceAllStringFunc(o.renamed(onCluster), func(text string) string {
		match := token.FindStringSubmatch(text)
		switch {
		case match[2] == ", ":
			return "ENGINE = " + replicated + match[1] + "("
		case match[1]+match[3] != "":
			return "ENGINE = " + replicated + match[1] + match[3]
		case strings.HasPrefix(text, "DEFINER = "):
			return "" // that user may not exist here
		case match[4] != "" && columnar.Unquote(match[4]) == m.Database &&
			slices.ContainsFunc(m.Objects, func(other Object) bool { return other.Name == columnar.Unquote(match[5]) }):
			return match[5]
		}
		return text
	})
}

// createViews tries each view again for as long as others succeed, since one may read another. It
// returns the errors of those that remain, by name.
func createViews(objects []Object, create func(Object) error) map[string]error {
	views := slices.DeleteFunc(slices.Clone(objects), func(o Object) bool { return !o.isView() })
	for {
		failures, before := map[string]error{}, len(views)
		views = slices.DeleteFunc(views, func(o Object) bool {
			err := create(o)
			if err != nil {
				failures[o.Name] = err
			}
			return err == nil
		})
		if len(views) == before {
			return failures
		}
	}
}
