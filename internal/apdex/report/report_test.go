package report

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
)

var now = time.Date(2026, time.March, 10, 12, 0, 0, 0, time.UTC)

func TestOptionsThatMakeNoSenseAreRefusedWithTheFix(t *testing.T) {
	for message, options := range map[string]Options{
		`--from "soon": use a date`:              {From: "soon"},
		`--baseline-to "2026-02-30"`:             {BaselineTo: "2026-02-30"},
		`--by "year": use domain`:                {By: []string{"user,year"}},
		"only one of 5m, hour, day, week":        {By: []string{"hour", "day"}},
		"use current or historical":              {Targets: "old"},
		"cannot be negative":                     {Limit: -1},
		"needs --config-version":                 {BaselineVersions: []string{"1"}},
		"cannot be grouped by time":              {BaselineFrom: "7d", By: []string{"day"}},
		"--sla needs --from":                     {SLA: "good"},
		"--sla needs --baseline-from":            {SLA: "good", From: "7d", BaselineTo: "7d"},
		"--baseline previous needs --from":       {Baseline: "previous"},
		"--release chooses both sides":           {Release: "latest", BaselineFrom: "7d"},
		"one T: remove --by":                     {SuggestTarget: "0.85", By: []string{"user"}},
		`--suggest-target "85"`:                  {SuggestTarget: "85"},
		`--try-target "0": use seconds`:          {TryTarget: "0"},
		`--interval "week"`:                      {SLA: "good", Interval: "week"},
		`--sla "85": use a score`:                {SLA: "85"},
		`--sla "NaN"`:                            {SLA: "NaN"},
		"applies to --sla":                       {Interval: "day"},
		`--interval "user"`:                      {SLA: "good", Interval: "user"},
		`--hours "9-25"`:                         {SLA: "good", Hours: "9-25"},
		"cuts through an interval":               {SLA: "good", Hours: "09:30-18:00"},
		`--days "work": use names and ranges`:    {SLA: "good", Days: "work"},
		"takes its step of time from --interval": {SLA: "good", From: "7d", By: []string{"hour"}},
	} {
		_, err := Parse(options, now)
		require.ErrorContains(t, err, message)
	}
}

func TestAnEmptyPeriodIsRefused(t *testing.T) {
	same, err := parseSpan("--", "2026-03-01", "2026-03-01", now)
	require.NoError(t, err)
	_, err = same.in(time.UTC)
	require.ErrorContains(t, err, "give the next day as --to")
}

func printed(t *testing.T, format Format, names ...string) string {
	request, err := Parse(Options{By: []string{"user"}}, now)
	require.NoError(t, err)
	var scores []apdex.Score
	for i, name := range names {
		scores = append(scores, apdex.Score{
			Group: apdex.Group{Domain: "d", User: name}, Count: int64(5 + 1000*i), SmallSample: i == 0,
			Apdex: 0.9, Level: "good", ErrorRate: 0.125, P50Seconds: new(1.5),
		})
	}
	var out strings.Builder
	require.NoError(t, format(&out, tabulate(scores, 0, request.scoreColumns())))
	return out.String()
}

func TestCSVSuitsRussianExcelAndNamesStayText(t *testing.T) {
	lines := strings.Split(printed(t, writeCSV, "Иванов", "=1+1", " @x", "-", `a;"b"`, "2.5.1", "2.5.17.103"), "\r\n")
	require.Regexp(t, "^\uFEFFdomain;user;count;", lines[0])
	require.Equal(t, "d;Иванов;5;0;0;0;0,900;good;true;0,0;0;0,125;0,000;1,500;;;", lines[1])
	for i, want := range []string{"'=1+1", "' @x", "'-", `"a;""b"""`, "'2.5.1", "2.5.17.103"} {
		require.True(t, strings.HasPrefix(lines[i+2], "d;"+want+";"), lines[i+2])
	}
}

func TestTheTableLinesUpMarksSmallSamplesAndDropsControlCharacters(t *testing.T) {
	require.Equal(t, ""+
		"DOMAIN  USER    COUNT  APDEX  LEVEL  HARM  ERRORS    P50  P95      P99\n"+
		"d       Иванов      5  0.900* good    0.0  12.50%  1.500  no data  no data\n"+
		"d       a [2Jb   1005  0.900  good    0.0  12.50%  1.500  no data  no data\n"+
		"\n* fewer than 100 measurements\n",
		printed(t, writeText, "Иванов", "a\x1b[2Jb"))
	require.Equal(t, "no data\n", printed(t, writeText))
}
