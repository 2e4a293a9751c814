package onecapdex

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/onec"
)

const smallest = `
domain: orders
measurements:
  table: dbo._InfoRg1
  operation: _Fld2RRef
  started_at: _Fld3
  session: _Fld4
  duration: _Fld5
  recorded_at: _Fld6
`

func parse(t *testing.T, yaml string) (*Config, error) {
	t.Helper()
	conf, err := Spec().ParseYAML(yaml, nil)
	require.NoError(t, err)
	return ConfigFromParsed(conf)
}

func TestTheSmallestMappingReadsOneTable(t *testing.T) {
	c, err := parse(t, smallest+"keep_history: false")
	require.NoError(t, err)
	require.Equal(t, host.Mapping{Domain: "orders", OneC: &c.Mapping, Routes: []host.Route{
		{Source: "_InfoRg1", KeepColumn: "recorded_at", SourceKey: onec.RegisterKey, TimeColumn: "started_at", SourceTimeColumn: "_Fld3",
			Table: "measurements", Columns: []string{"_Fld2RRef", "_Fld3", "_Fld4", "_Fld6", "_Fld5"}},
	}}, c.Routes())
	require.Equal(t, apdex.Settings{Domain: "orders", TimeZone: "UTC"}, c.Settings)
}

func TestSettingsAndProfilesReachTheHost(t *testing.T) {
	c, err := parse(t, smallest+`
time_zone: Europe/Moscow
errors_frustrate: true
keep_history: {older_than: 30d, retention: 400d}
targets: [{operation: Заказ, target: 2.5s}]
profiles:
  use: Склад
  table: _Reference7X1
  lines: {table: _Reference7_VT8X1, line: _LineNo9, operation: _Fld10RRef, target: _Fld11}
`)
	require.NoError(t, err)
	require.Equal(t, apdex.Settings{
		Domain: "orders", TimeZone: "Europe/Moscow", Profile: "Склад", ErrorsFrustrate: true, Retention: 9600 * time.Hour,
		Targets: []apdex.Target{{Operation: "Заказ", Target: 2500 * time.Millisecond}},
	}, c.Settings)
	routes := c.Routes().Routes
	require.Equal(t, []any{"recorded_at", 720 * time.Hour}, []any{routes[0].KeepColumn, routes[0].KeepAge})
	require.Equal(t, host.Route{
		Source: "_Reference7_VT8X1", Table: "profile_operations", Columns: []string{"_Reference7_IDRRef", "_LineNo9", "_Fld10RRef", "_Fld11"},
	}, routes[2])
}

func TestHistoryIsKeptUnlessItIsGivenUp(t *testing.T) {
	for yaml, want := range map[string][2]time.Duration{
		"":                                      {30 * day, 0},
		"keep_history:":                         {30 * day, 0},
		"keep_history: false":                   {0, 0},
		"keep_history: 'false'":                 {0, 0},
		"keep_history: {retention: 36mo}":       {30 * day, 36 * 31 * day},
		"keep_history: {retention: 2 года}":     {30 * day, 2 * 366 * day},
		"keep_history: {source_retention: 14d}": {7 * day, 0},
		"keep_history: {older_than: 120d, source_retention: 1y}": {120 * day, 0},
	} {
		c, err := parse(t, smallest+yaml)
		require.NoError(t, err, yaml)
		require.Equal(t, want, [2]time.Duration{c.Mapping.KeepOlderThan, c.Settings.Retention}, yaml)
	}
}

func TestEachMistakeNamesItsField(t *testing.T) {
	for yaml, want := range map[string]string{
		smallest + "time_zone: Moscow":                                  "time_zone \"Moscow\" is unknown",
		smallest + "keep_history: {older_than: '30'}":                   "keep_history.older_than is \"30\"",
		smallest + "keep_history: {older_than: 30d, retention: 36m}":    "for months write mo",
		smallest + "keep_history: {older_than: 1h, retention: 12h}":     "too short to be meant",
		smallest + "keep_history: {older_than: 120d}":                   "would keep nothing",
		smallest + "keep_history: {retension: 3y}":                      "no field retension",
		smallest + "keep_history: 3y":                                   "such as {retention: 3y}",
		smallest + "keep_history: {older_than: 30d, retention: 20d}":    "retention must be longer",
		smallest + "mask_users: {secret: ''}":                           "mask_users.secret is empty",
		smallest + "targets: [{operation: a, target: 1.0005s}]":         "target is \"1.0005s\"",
		smallest + "targets: [{operation: a}]":                          "neither a target nor a name",
		smallest + "  extra: [{column: _Fld9, name: user, type: date}]": "the name \"user\"",
		strings.Replace(smallest, "_Fld5", "_fld4", 1):                  "measurements.session and measurements.duration both name",
		strings.Replace(smallest, "_Fld5", "''", 1):                     "measurements.duration is empty",
	} {
		_, err := parse(t, yaml)
		require.ErrorContains(t, err, want)
	}
}
