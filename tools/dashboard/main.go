// Command dashboard prints the Grafana dashboard that deploy/grafana provisions.
package main

import (
	"encoding/json"
	"io"
	"log"
	"os"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

func main() {
	if err := write(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func write(w io.Writer) error {
	//nolint:staticcheck // Its successor writes schema v2, which Grafana 11 and older cannot load.
	builder := dashboard.NewDashboardBuilder("APDEX").
		Uid("apdex-stream").
		Description("APDEX of 1C key operations, from the views of apdex-stream").
		Tags([]string{"apdex", "1c"}).
		Time("now-24h", "now").
		Refresh("1m").
		Tooltip(dashboard.DashboardCursorSyncCrosshair).
		Variables(variables()).
		Annotation(dashboard.NewAnnotationQueryBuilder().
			Name("Releases").Enable(true).IconColor("blue").Datasource(source).Target(target("releases", asTable))).
		Annotation(dashboard.NewAnnotationQueryBuilder().
			Name("Slowdowns").Enable(true).IconColor("red").Datasource(source).Target(target("incident_spans", asTable)))
	for _, panel := range panels() {
		builder.WithPanel(panel)
	}
	built, err := builder.Build()
	if err != nil {
		return err
	}
	for i, panel := range built.Panels {
		panel.Panel.Id = new(uint32(i + 1))
	}
	out := json.NewEncoder(w)
	out.SetIndent("", "  ")
	out.SetEscapeHTML(false)
	return out.Encode(built)
}

func variables() []cog.Builder[dashboard.VariableModel] {
	query := func(name, label, file string) *dashboard.QueryVariableBuilder {
		return dashboard.NewQueryVariableBuilder(name).Label(label).Datasource(source).
			Query(dashboard.StringOrMap{String: new(sql(file))}).
			Refresh(dashboard.VariableRefreshOnDashboardLoad).
			AllowCustomValue(false)
	}
	option := func(text, value string) dashboard.VariableOption {
		return dashboard.VariableOption{Text: dashboard.StringOrArrayOfString{String: &text}, Value: dashboard.StringOrArrayOfString{String: &value}}
	}
	return []cog.Builder[dashboard.VariableModel]{
		dashboard.NewDatasourceVariableBuilder("source").Label("ClickHouse").Type(plugin),
		query("domain", "Domain", "domain_names"),
		// Its values are UUIDs, so no name from 1C is ever put into SQL.
		query("operation", "Operation", "operation_names").Multi(true).IncludeAll(true).AllValue("/* all */").Current(option("All", "$__all")),
		dashboard.NewCustomVariableBuilder("targets").Label("Targets").AllowCustomValue(false).
			Values(dashboard.StringOrMap{String: new("current,historical")}).Current(option("current", "current")),
	}
}
