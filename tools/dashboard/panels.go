package main

import (
	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/table"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
)

type properties = []dashboard.DynamicConfigValue

// levels are 1C's. Its upper bounds are inclusive, and Grafana's lower ones are.
var levels = []dashboard.Threshold{
	{Color: "red"}, {Value: new(0.501), Color: "orange"}, {Value: new(0.701), Color: "yellow"},
	{Value: new(0.851), Color: "light-green"}, {Value: new(0.941), Color: "dark-green"},
}

func thresholds(steps ...dashboard.Threshold) *dashboard.ThresholdsConfigBuilder {
	return dashboard.NewThresholdsConfigBuilder().Mode(dashboard.ThresholdsModeAbsolute).Steps(steps)
}

func panels() []cog.Builder[dashboard.Panel] {
	coloured := func(colour string) properties {
		return properties{{Id: "color", Value: dashboard.FieldColor{Mode: dashboard.FieldColorModeIdFixed, FixedColor: &colour}}}
	}
	return []cog.Builder[dashboard.Panel]{
		figure("APDEX", "score").Decimals(3).Thresholds(thresholds(levels...)),
		figure("Measurements", "count").Unit("locale").Span(4),
		figure("Errors", "error_rate").Unit("percentunit").Decimals(2).Span(4),
		figure("Doubts", "doubts").Span(4).Description("Reasons why these figures may differ from 1C. apdex-stream status gives each with its fix").
			Thresholds(thresholds(dashboard.Threshold{Color: "text"}, dashboard.Threshold{Value: new(1.0), Color: "red"})),
		figure("Age of the newest measurement", "age").Unit("s").
			Thresholds(thresholds(dashboard.Threshold{Color: "text"}, dashboard.Threshold{Value: new(1800.0), Color: "red"})),

		series("APDEX over time", "score_over_time").Span(24).Max(1).Decimals(3).Thresholds(thresholds(levels...)).
			ThresholdsStyle(common.NewGraphThresholdsStyleConfigBuilder().Mode(common.GraphThresholdsStyleModeArea)).
			OverrideByName("apdex", coloured("text")),
		series("Measurements by zone", "zones_over_time").DrawStyle(common.GraphDrawStyleBars).FillOpacity(80).
			Stacking(common.NewStackingConfigBuilder().Mode(common.StackingModeNormal)).
			OverrideByName("satisfied", coloured("green")).
			OverrideByName("tolerating", coloured("yellow")).
			OverrideByName("frustrated", coloured("red")),
		series("Percentiles", "percentiles_over_time").Unit("s"),

		list("Incidents", "incidents").Span(24).Height(6).NoValue("-").
			Description("Stretches in which operations were clearly slower than usual. One with no end goes on"),
		list("Operations by harm", "operations").Span(24).Height(12).
			Description("Harm is (1 - APDEX) x count: frustrated measurements plus half of the tolerating ones").
			OverrideByRegexp(".*_seconds", properties{{Id: "unit", Value: "s"}}).
			OverrideByName("error_rate", properties{{Id: "unit", Value: "percentunit"}, {Id: "decimals", Value: 2}}),
		list("Users by harm", "users"),
		list("Clients by harm", "clients"),
		list("Configuration versions", "versions"),
	}
}

func figure(title, query string) *stat.PanelBuilder {
	return stat.NewPanelBuilder().Title(title).Span(6).Height(4).Datasource(source).WithTarget(target(query, asTable)).
		NoValue("no data").GraphMode(common.BigValueGraphModeNone).Thresholds(thresholds(dashboard.Threshold{Color: "text"})).
		ReduceOptions(common.NewReduceDataOptionsBuilder().Calcs([]string{"lastNotNull"}))
}

func series(title, query string) *timeseries.PanelBuilder {
	const longestStepMS = 3_600_000 // a longer pause is a gap in the data, and breaks the line
	return timeseries.NewPanelBuilder().Title(title).Span(12).Height(9).Datasource(source).WithTarget(target(query, asSeries)).
		Min(0).MaxDataPoints(500).InsertNulls(common.BoolOrFloat64{Float64: new(float64(longestStepMS))}).
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(true).DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom)).
		Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeMulti).Sort(common.SortOrderNone))
}

func list(title, query string) *table.PanelBuilder {
	return table.NewPanelBuilder().Title(title).Span(8).Height(9).Datasource(source).WithTarget(target(query, asTable)).
		OverrideByName("apdex", properties{
			{Id: "decimals", Value: 3},
			{Id: "thresholds", Value: dashboard.ThresholdsConfig{Mode: dashboard.ThresholdsModeAbsolute, Steps: levels}},
			{Id: "custom.cellOptions", Value: map[string]string{"type": "color-background", "mode": "basic"}},
		})
}
