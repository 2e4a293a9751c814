package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/apdex-stream/apdex-stream/tests/harness"
	"github.com/apdex-stream/apdex-stream/tests/workload"
)

// slowSite has ten days of even work. Its one operation was slow two days ago, and has been for the last half-hour.
func slowSite() (*workload.Workload, []workload.Measurement) {
	w, now := workload.New(nil, workload.Options{Seed: 3, Operations: 1}), time.Now()
	var rows []workload.Measurement
	for age := 240 * time.Hour; age > 2*time.Minute; age -= 45 * time.Second {
		m := w.Invent(now.Add(-age))
		if age < 35*time.Minute || age < 50*time.Hour && age > 49*time.Hour {
			m.DurationMS *= 10
		}
		rows = append(rows, m)
	}
	return w, rows
}

func TestAnIncidentIsToldOnceByTwoProcessesAndLoadedHistoryIsNot(t *testing.T) {
	t.Parallel()
	var (
		mu       sync.Mutex
		messages []string
	)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		messages = append(messages, string(body))
	}))
	defer hook.Close()
	told := func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(messages)
	}
	s := newSite(t)
	w, rows := slowSite()
	s.write("export.xml", exportOf(w, rows))
	s.write("empty.xml", exportOf(w, nil))
	s.write("config.yaml", "notify:\n  - webhook: {url: '"+hook.URL+"/hooks/the-secret-part'}\n")
	s.Output(t, "load", "export.xml")

	var found []struct {
		ID         string
		Operations []string
		EndedAt    *time.Time `json:"ended_at"`
	}
	require.NoError(t, json.Unmarshal([]byte(s.Output(t, "incidents", "--from", "30d", "--format", "json")), &found))
	require.Len(t, found, 2)
	require.Equal(t, w.Operations()[0].Name, found[1].Operations[0])
	require.Nil(t, found[1].EndedAt)
	require.Contains(t, s.Output(t, "explain", "--at", "49h30m"), w.Operations()[0].Name)
	require.Empty(t, told())

	first, second := s.Start(t, "load", "empty.xml", "--serve"), s.Start(t, "load", "empty.xml", "--serve")
	// The ledger is written when the message has gone, and each later run of the job would repeat it.
	first.Eventually(func() error {
		if len(told()) == 0 || s.text("SELECT count() FROM checkpoints WHERE state LIKE '%\"sent\":[\"%'") == "0" {
			return fmt.Errorf("told %q", told())
		}
		return nil
	})
	waitSeries(second, `apdex_incidents_open{domain="export"} 1`)
	require.Zero(t, first.Term().Code)
	require.Zero(t, second.Term().Code)
	require.Len(t, told(), 1)
	require.Contains(t, told()[0], "incident="+found[1].ID)

	require.Contains(t, s.Output(t, "notify", "test"), "sent")
	hook.Close()
	failed := s.Run(t, "notify", "test")
	require.Equal(t, 1, failed.Code)
	require.Contains(t, failed.Stdout, "FAILED  webhook (item 1 of notify)")
	require.NotContains(t, first.Log()+second.Log()+failed.Stdout+failed.Stderr, "the-secret-part")
}

// Zabbix cannot run here, so the template is held to the alert rules, which read the same metrics.
func TestTheZabbixTemplateReadsOnlyMetricsAndItemsThatExist(t *testing.T) {
	t.Parallel()
	read := func(path ...string) string {
		text, err := os.ReadFile(harness.Root(path...))
		require.NoError(t, err)
		return string(text)
	}
	template := read("deploy", "zabbix", "apdex-stream.yaml")
	require.NoError(t, yaml.Unmarshal([]byte(template), new(yaml.Node)))
	known := read("deploy", "prometheus", "alerts.yaml") + read("internal", "apdex", "metrics", "gauges.go")
	for _, metric := range regexp.MustCompile(`\bapdex_\w+`).FindAllString(template, -1) {
		require.Regexp(t, `\b`+metric+`\b`, known)
	}
	for _, use := range regexp.MustCompile(`/apdex-stream by HTTP/([^,)]+)`).FindAllStringSubmatch(template, -1) {
		require.Contains(t, template, "key: '"+use[1]+"'")
	}
	for _, id := range regexp.MustCompile(`uuid: \w+`).FindAllString(template, -1) {
		require.Equal(t, 1, strings.Count(template, id))
	}
}
