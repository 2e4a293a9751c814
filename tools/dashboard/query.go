package main

import (
	"embed"
	"strings"
	"text/template"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/cog/variants"
	"github.com/grafana/grafana-foundation-sdk/go/common"
)

const plugin = "grafana-clickhouse-datasource"

var source = common.DataSourceRef{Type: new(plugin), Uid: new("${source}")}

//go:embed sql/*.sql
var files embed.FS

var statements = template.Must(template.ParseFS(files, "sql/*.sql"))

func sql(name string) string {
	var text strings.Builder
	if err := statements.ExecuteTemplate(&text, name+".sql", nil); err != nil {
		panic(err) // the files are embedded
	}
	// The views need the analyzer, which a server set to an older behaviour has off.
	return strings.TrimSpace(text.String()) + "\nSETTINGS enable_analyzer = 1"
}

// shape is how the data source should frame a result.
type shape struct {
	format    int
	queryType string
}

var (
	asSeries = shape{0, "timeseries"}
	asTable  = shape{1, "table"}
)

// target is a query of the ClickHouse data source, for which the SDK has no type.
func target(name string, as shape) cog.Builder[variants.Dataquery] {
	return variants.NewUnknownDataqueryBuilderFromObject(variants.UnknownDataquery{
		"refId": "A", "datasource": source, "editorType": "sql", "rawSql": sql(name), "format": as.format, "queryType": as.queryType,
	})
}
