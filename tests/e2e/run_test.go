package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/tests/harness"
)

// idlePipeline connects at once and sends one message an hour.
const idlePipeline = "input: {generate: {interval: 1h, mapping: 'root = 1'}}\noutput: {drop: {}}\n"

func folderWith(t *testing.T, files map[string]string) harness.Env {
	env := harness.Env{Dir: t.TempDir(), Vars: map[string]string{}}
	for name, content := range files {
		harness.WriteFile(t, env.Dir, name, content)
	}
	return env
}

func TestAPasswordReachesItsComponentUnchanged(t *testing.T) {
	t.Parallel()
	const password = `p@ss #1; it's "q" \n ${HOME}`
	received := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, got, _ := r.BasicAuth()
		received <- got
	}))
	defer server.Close()
	env := folderWith(t, map[string]string{
		"secrets.env": "PASSWORD=" + password + "\r\n",
		"a.yaml": "input: {generate: {count: 1, mapping: 'root = 1'}}\n" +
			"output: {http_client: {url: '" + server.URL + "', basic_auth: {enabled: true, username: u, password: '${PASSWORD}'}}}\n",
	})

	env.Output(t, "-e", "secrets.env", "-c", "a.yaml")
	require.Equal(t, password, <-received)
}

func TestConfigYAMLAppliesInBothModes(t *testing.T) {
	t.Parallel()
	notClickHouse := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(notClickHouse.Close)
	store := notClickHouse.Listener.Addr().String()
	for _, args := range []string{
		"-c p/a.yaml", "run p/a.yaml", "streams p",
		"-c p/a.yaml --settings other.yaml", "streams -o other.yaml p", "-c other.yaml streams p",
	} {
		address, file := harness.FreeAddress(t), "config.yaml"
		if strings.Contains(args, "other.yaml") {
			file = "other.yaml"
		}
		p := folderWith(t, map[string]string{
			"p/a.yaml": idlePipeline,
			file:       "http: {address: '" + address + "'}\nlogger: {format: json}\nclickhouse: {dsn: 'clickhouse://u:hidden@" + store + "/x'}\n",
		}).Start(t, strings.Fields(args)...)

		p.WaitReady()
		require.Equal(t, "http://"+address, p.URL(), args)
		require.Regexp(t, `"clickhouse":"clickhouse://.*`+store+`/x"`, p.Log())
		require.NotContains(t, p.Log(), "hidden")
		status, _ := p.Get("/streams")
		require.Equal(t, http.StatusNotFound, status, "there is no API that creates streams")
		require.Zero(t, p.Term().Code)
	}
}

func TestBenthosFlagsAndCommandsWork(t *testing.T) {
	t.Parallel()
	env := folderWith(t, map[string]string{
		"p/a.yaml": "logger: {level: 'off'}\ninput: {generate: {count: 1, mapping: 'root = \"a\"'}}\n" +
			"pipeline: {processors: [{resource: shout}, {twice: {}}]}\noutput: {stdout: {}}\n",
		"resources.yaml":        "processor_resources: [{label: shout, mapping: 'root = content().uppercase()'}]\n",
		"twice.yaml":            "name: twice\ntype: processor\nmapping: root.mapping = \"root = content() + content()\"\n",
		"t/b.yaml":              "input: {mssql_cdc: {dsn: '${B_DSN}', tables: [t], checkpoint_key: b}}\npipeline: {processors: [{mapping: 'root = 2'}]}\n",
		"t/b_benthos_test.yaml": "tests: [{name: two, input_batch: [{content: x}], output_batches: [[{content_equals: '2'}]]}]\n",
	})
	result := env.Run(t, "-r", "resources.yaml", "run", "p/a.yaml", "-t", "twice.yaml", "-s", `input.generate.mapping=root = "b,c"`)
	require.Equal(t, harness.Result{Stdout: "B,CB,C\n"}, result)

	env.Vars["B_DSN"] = "server=127.0.0.1;database=b;password=it's"
	require.Contains(t, env.Output(t, "test", "t"), "succeeded")
	require.Equal(t, 1, env.Run(t, "test", "p").Code)
	require.Contains(t, env.Output(t, "list", "inputs"), "mssql_cdc")
	env.Stdin = `{"a":2}` + "\n"
	require.Equal(t, "4\n", env.Output(t, "blobl", "root = this.a * 2"))
}

func TestAMistakeEndsTheProcessWithOneMessage(t *testing.T) {
	t.Parallel()
	env := folderWith(t, map[string]string{
		"unset.yaml":   "input: {stdin: {}}\noutput: {file: {path: '${NO_SUCH_PATH}'}}\n",
		"missing.yaml": "input: {file: {paths: [gone.jsonl]}}\noutput: {drop: {}}\n",
		"output.yaml":  "input: {stdin: {}}\noutput: {resource: nowhere}\n",
		"empty.yaml":   "",
	})
	for args, want := range map[string]string{
		"-c unset.yaml":   "unset.yaml:2: the environment variable NO_SUCH_PATH is not set",
		"-c missing.yaml": "missing.yaml:1: cannot read the input",
		"-c output.yaml":  "'nowhere' was not found",
		"-c empty.yaml":   "there is no input",
		"-c none.yaml":    "none.yaml: no such file",
		"run .":           "apdex-stream streams .",
		"streams":         "pipelines: file does not exist",
		"reprot":          `"reprot" is not a command`,
	} {
		result := env.Run(t, strings.Fields(args)...)
		require.Equal(t, 1, result.Code, args)
		require.Equal(t, 1, strings.Count(result.Stderr, want), "%s: %s", args, result.Stderr)
	}
	require.Equal(t, harness.Result{Code: 2, Stderr: "flag provided but not defined: -wach: see apdex-stream streams --help\n"},
		env.Run(t, "streams", "--wach"))
}

func TestSIGTERMWaitsForTheBatchInFlight(t *testing.T) {
	t.Parallel()
	arrived, release := make(chan struct{}), make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		close(arrived)
		select {
		case <-release:
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(server.Close)
	p := folderWith(t, map[string]string{"a.yaml": "input: {generate: {interval: 1h, mapping: 'root = \"in flight\"'}}\n" +
		"pipeline: {processors: [{branch: {processors: [{http: {url: '" + server.URL + "', timeout: 5m}}]}}]}\noutput: {stdout: {}}\n",
	}).Start(t, "-c", "a.yaml", "-s", "shutdown_timeout=3m")

	select {
	case <-arrived:
	case <-p.Exited():
		t.Fatal("the process ended before its first message")
	}
	p.Signal(syscall.SIGTERM)
	p.WaitLog("Stopping")
	status, _ := p.Get("/ping")
	require.Equal(t, http.StatusOK, status)
	close(release)

	result := p.Wait()
	require.Zero(t, result.Code)
	require.Equal(t, "in flight\n", result.Stdout)
}

func TestATakenPortIsReportedAndTakenOnceFree(t *testing.T) {
	t.Parallel()
	holder, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	p := folderWith(t, map[string]string{"a.yaml": idlePipeline}).Start(t, "-c", "a.yaml", "-s", fmt.Sprint("http.address=", holder.Addr()))

	p.WaitLog(fmt.Sprintf("The address %s is already in use", holder.Addr()))
	p.WaitLog("Output type drop is now active")
	require.NoError(t, holder.Close())
	p.WaitReady()
}
