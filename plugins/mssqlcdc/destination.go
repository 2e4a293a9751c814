package mssqlcdc

import (
	"cmp"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/source/cdc"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/store/collapse"
)

// destination says where the rows of the tables go. The pipeline's processors must have been built.
func destination(p *host.Pipeline, tables []mssql.Name) cdc.Destination {
	layout, mappings := p.Layout, p.Mappings()
	d := cdc.Destination{Pipeline: p.Name, Script: collapse.Script(layout.Script), Stored: map[string]string{}}
	if !layout.Collapses {
		return d
	}
	d.Shared = layout.Table != "" && !layout.OwnsTable
	if len(mappings) == 0 {
		d.Table = layout.Table
	}
	for _, name := range tables {
		if d.Table != "" {
			d.Stored[cdc.TableKey(name)] = d.Table
		}
		for _, mapping := range mappings {
			d.Domain = cmp.Or(d.Domain, mapping.Domain)
			for _, route := range mapping.Routes {
				if change.SameTable(route.Source, name.Table) {
					d.Stored[cdc.TableKey(name)] = cmp.Or(layout.Table, route.Table)
				}
			}
		}
	}
	return d
}

// declaredColumns returns the columns of a table that the pipeline's processors cannot do without.
func declaredColumns(p *host.Pipeline, table mssql.Name) (columns []string) {
	for _, mapping := range p.Mappings() {
		for _, route := range mapping.Routes {
			if change.SameTable(route.Source, table.Table) {
				columns = append(columns, route.Columns...)
			}
		}
	}
	return columns
}
