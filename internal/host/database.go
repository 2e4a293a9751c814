package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/onec"
	"github.com/apdex-stream/apdex-stream/internal/source/feed"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/store/collapse"
)

// What the inputs that read a database's tables share. The pipeline's processors must have been built.

// OneC returns onec_apdex's mapping, or nil.
func (p *Pipeline) OneC() *onec.Mapping {
	if mappings := p.Mappings(); len(mappings) > 0 {
		return mappings[0].OneC
	}
	return nil
}

// Destination says where the rows of the tables go.
func (p *Pipeline) Destination(tables []mssql.Name) feed.Destination {
	layout, mappings := p.Layout, p.Mappings()
	d := feed.Destination{Pipeline: p.Name, Script: collapse.Script(layout.Script), Stored: map[string]string{}}
	if !layout.Collapses {
		return d
	}
	d.Shared = layout.Table != "" && !layout.OwnsTable
	if len(mappings) == 0 {
		d.Table = layout.Table
	}
	for _, name := range tables {
		if d.Table != "" {
			d.Stored[feed.TableKey(name)] = d.Table
		}
		for _, mapping := range mappings {
			d.Domain = cmp.Or(d.Domain, mapping.Domain)
			for _, route := range mapping.Routes {
				if change.SameTable(route.Source, name.Table) {
					d.Stored[feed.TableKey(name)] = cmp.Or(layout.Table, route.Table)
				}
			}
		}
	}
	return d
}

// SourceColumns returns the columns of a table that the processors cannot do without.
func (p *Pipeline) SourceColumns(table mssql.Name) (columns []string) {
	for _, mapping := range p.Mappings() {
		for _, route := range mapping.Routes {
			if change.SameTable(route.Source, table.Table) {
				columns = append(columns, route.Columns...)
			}
		}
	}
	return columns
}

// SweepStore is Store.Sweep, or feed.ErrCannotSweep if the output may not remove rows.
func (p *Pipeline) SweepStore(ctx context.Context, s Sweep) (removed uint64, err error) {
	store := p.Store()
	if store == nil {
		return 0, feed.ErrCannotSweep
	}
	if removed, err = store.Sweep(ctx, s); errors.Is(err, ErrNotOwned) {
		err = fmt.Errorf("%w: %w", feed.ErrCannotSweep, err)
	}
	return removed, err
}

// Tables reads a list of tables. One that is listed beside its twin is read once.
func (f Fields) Tables(field string) (tables []mssql.Name) {
	for _, text := range f.Texts(field) {
		name, err := mssql.ParseName(text)
		f.Require(err == nil, "%w", err)
		twin := func(other mssql.Name) bool { return other.Same(name) && feed.TableKey(other) != feed.TableKey(name) }
		if !slices.ContainsFunc(tables, twin) {
			tables = append(tables, name)
		}
	}
	return tables
}

const (
	fieldServerName = "server_name"
	fieldDecimals   = "decimal_handling_mode"
	fieldTimes      = "time_precision_mode"
)

// FormatFields are the settings that say how events are written.
func FormatFields() []*service.ConfigField {
	return []*service.ConfigField{
		service.NewStringField(fieldServerName).Default("").Advanced().
			Description("The value of `source.name`, which is Debezium's topic prefix. When empty it is the checkpoint key."),
		service.NewStringAnnotatedEnumField(fieldDecimals, map[string]string{
			string(feed.DecimalString):  "Decimal text.",
			string(feed.DecimalPrecise): "Base64 of the unscaled value, which is Debezium's default. The scale is not in the event.",
			string(feed.DecimalDouble):  "A JSON number with all its digits.",
		}).Default(string(feed.DecimalString)).Advanced().Description("How decimal, numeric and money values are written."),
		service.NewStringAnnotatedEnumField(fieldTimes, map[string]string{
			string(feed.TimeISO):          "ISO 8601 text.",
			string(feed.TimeAdaptive):     "Days for a date; otherwise milli-, micro- or nanoseconds by the column's precision. Debezium's default.",
			string(feed.TimeConnect):      "Days for a date; otherwise milliseconds.",
			string(feed.TimeMicroseconds): "Days for a date; otherwise microseconds.",
			string(feed.TimeNanoseconds):  "Days for a date; otherwise nanoseconds.",
		}).Default(string(feed.TimeISO)).Advanced().
			Description("How dates and times are written. A wall clock is labelled UTC, and a datetimeoffset is always text with its offset."),
	}
}

// Format reads the FormatFields.
func (f Fields) Format(checkpointKey string) feed.Format {
	return feed.Format{
		Server:   cmp.Or(f.Text(fieldServerName), checkpointKey),
		Decimals: feed.DecimalMode(f.Text(fieldDecimals)),
		Times:    feed.TimeMode(f.Text(fieldTimes)),
	}
}
