package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/app/status"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
	"github.com/apdex-stream/apdex-stream/tests/harness"
)

type pipelineStates map[string]status.LiveState

// waitStates waits until /ready lists exactly these pipelines, and returns its answer.
func waitStates(p *harness.Process, want pipelineStates) (code int, body string) {
	p.Eventually(func() error {
		code, body = p.Get("/ready")
		var answer struct{ Pipelines []status.Live }
		if err := json.Unmarshal([]byte(body), &answer); err != nil {
			return err
		}
		got := pipelineStates{}
		for _, pipeline := range answer.Pipelines {
			got[pipeline.Name] = pipeline.State
		}
		if !maps.Equal(got, want) {
			return fmt.Errorf("want %v, got %s", want, body)
		}
		return nil
	})
	return code, body
}

func waitSeries(p *harness.Process, series string) {
	p.Eventually(func() error {
		if _, body := p.Get("/metrics"); !strings.Contains(body, series+"\n") {
			return fmt.Errorf("no %s in:\n%s", series, body)
		}
		return nil
	})
}

// streamsFolder names the tests' ClickHouse. A scrape would otherwise start an embedded one in the
// folder, which may still be writing there when the test removes it.
func streamsFolder(t *testing.T, files map[string]string) harness.Env {
	env := folderWith(t, files)
	env.Vars["CLICKHOUSE_DSN"] = chtest.DSN(t)
	return env
}

func timesStarted(p *harness.Process, file string) int {
	return strings.Count(p.Log(), "Starting "+filepath.FromSlash(file))
}

// saying is a pipeline that prints one word, and then idles.
func saying(word string) string {
	return "input: {generate: {interval: 1h, mapping: 'root = \"said " + word + "\"'}}\noutput: {stdout: {}}\n"
}

// claiming is an idle pipeline of the given domain.
func claiming(domain string) string {
	return `input: {generate: {interval: 1h, mapping: 'root = deleted()'}}
pipeline:
  processors:
    - debezium_to_sign: {}
    - onec_apdex:
        domain: ` + domain + `
        year_offset: 0
        measurements: {table: t, operation: a, started_at: b, session: c, duration: d, recorded_at: e}
output: {drop: {}}
`
}

func TestAFailingDomainShowsAndStopsNoOther(t *testing.T) {
	t.Parallel()
	env := streamsFolder(t, map[string]string{
		"secrets.env":              "",
		"p/good.yaml":              idlePipeline,
		"p/good_benthos_test.yaml": "tests: []\n",
		"p/unset.yaml":             saying("${WORD}"),
		"p/late.yaml":              "input: {file: {paths: [late.txt]}}\noutput: {stdout: {}}\n",
		"p/shared.yaml":            idlePipeline + "http: {enabled: false}\n",
	})
	p := env.Start(t, "streams", "-e", "secrets.env", "p/*.yaml", "p/good_benthos_test.yaml")

	want := pipelineStates{"good": status.Running, "unset": status.Failed, "late": status.Failed, "shared": status.Failed}
	code, body := waitStates(p, want)
	require.Equal(t, http.StatusServiceUnavailable, code)
	require.Contains(t, body, "the environment variable WORD is not set")
	require.Contains(t, body, "move it to config.yaml")
	waitSeries(p, `apdex_stream_pipeline_failed{domain="",pipeline="unset"} 1`)
	waitSeries(p, `apdex_stream_pipeline_up{domain="",pipeline="good"} 1`)
	waitSeries(p, `output_sent{label="",path="root.output",pipeline="good"} 1`)

	harness.WriteFile(t, env.Dir, "secrets.env", "WORD=mended\n")
	require.NoError(t, os.Remove(filepath.Join(env.Dir, "p", "shared.yaml")))
	p.WaitLog("said mended")
	harness.WriteFile(t, env.Dir, "late.txt", "came late\n")
	p.Signal(syscall.SIGHUP)
	code, _ = waitStates(p, pipelineStates{"good": status.Running, "unset": status.Running, "late": status.Finished})
	require.Equal(t, http.StatusOK, code)
	require.Equal(t, 1, timesStarted(p, "p/good.yaml"))
	require.Zero(t, p.Term().Code)
}

func TestDomainsComeChangeAndGoWhileTheRestRun(t *testing.T) {
	t.Parallel()
	env := streamsFolder(t, map[string]string{"pipelines/steady.yaml": idlePipeline, "pipelines/.steady.yaml": "editor's copy"})
	p := env.Start(t, "streams")
	waitStates(p, pipelineStates{"steady": status.Running})

	path := harness.WriteFile(t, env.Dir, "pipelines/east/new.yaml", saying("one"))
	harness.WriteFile(t, env.Dir, "pipelines/steady.yaml", "# only a comment\n"+idlePipeline)
	p.WaitLog("said one")

	harness.WriteFile(t, env.Dir, "pipelines/east/new.yaml", saying("two")+"typo: 1\n")
	waitSeries(p, `apdex_stream_pipeline_reload_failed{domain="",pipeline="east_new"} 1`)
	code, body := waitStates(p, pipelineStates{"steady": status.Running, "east_new": status.Running})
	require.Equal(t, http.StatusOK, code)
	require.Contains(t, body, "new.yaml:3: field typo not recognised")

	harness.WriteFile(t, env.Dir, "pipelines/east/new.yaml", saying("two"))
	p.WaitLog("said two")
	waitSeries(p, `apdex_stream_pipeline_reload_failed{domain="",pipeline="east_new"} 0`)

	require.NoError(t, os.Remove(path))
	waitStates(p, pipelineStates{"steady": status.Running})
	_, metrics := p.Get("/metrics")
	require.NotContains(t, metrics, "east_new")
	require.Equal(t, 1, timesStarted(p, "pipelines/steady.yaml"))
}

func TestACopiedFileCannotTakeOverADomain(t *testing.T) {
	t.Parallel()
	env := streamsFolder(t, map[string]string{
		"p/a_copy.yaml": claiming("orders"), "p/orders.yaml": claiming("orders"),
		"p/first.yaml": claiming("sales"), "p/second.yaml": claiming("sales"),
	})
	p := env.Start(t, "streams", "p")
	want := pipelineStates{"a_copy": status.Failed, "orders": status.Running, "first": status.Failed, "second": status.Failed}
	_, body := waitStates(p, want)
	require.Contains(t, body, `domain \"orders\" is also used by`)

	require.NoError(t, os.Remove(filepath.Join(env.Dir, "p", "second.yaml")))
	delete(want, "second")
	want["first"] = status.Running
	waitStates(p, want)

	// The file that runs a domain keeps it, even against one that bears its name.
	harness.WriteFile(t, env.Dir, "p/sales.yaml", claiming("sales"))
	want["sales"] = status.Failed
	waitStates(p, want)
	require.Equal(t, 1, timesStarted(p, "p/first.yaml"))
}

func TestAComponentsEndpointIsServedBelowItsPipeline(t *testing.T) {
	t.Parallel()
	p := streamsFolder(t, map[string]string{"p/hook.yaml": "input: {http_server: {path: /events}}\noutput: {stdout: {}}\n"}).Start(t, "streams", "p")
	p.WaitReady()

	response, err := http.Post(p.URL()+"/hook/events", "text/plain", strings.NewReader("posted"))
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	p.WaitLog("posted")
}
