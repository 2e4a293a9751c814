//go:build debezium && unix

// Package debezium tests against the real Apache Kafka, Kafka Connect, Debezium and PostgreSQL.
// `task test:debezium` installs them and runs it.
package debezium

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/tests/chtest"
	"github.com/apdex-stream/apdex-stream/tests/harness"
	"github.com/apdex-stream/apdex-stream/tests/pgtest"
)

func TestMain(m *testing.M) { chtest.Main(m) }

// java returns a JVM with a small heap, tuned to start quickly.
func java(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	jars := harness.Root("bin", "debezium")
	require.DirExists(t, jars, "run tests/debezium/install.sh")
	return exec.Command("java", append([]string{
		"-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
		"-cp", filepath.Join(jars, "*"),
	}, args...)...)
}

func run(t *testing.T, cmd *exec.Cmd) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "%s\n%s%s", cmd, out, &stderr)
	return out
}

// server is a process that is ended with its test. A failed test shows the end of its log.
type server struct {
	t      *testing.T
	cmd    *exec.Cmd
	exited chan struct{}
}

func serve(t *testing.T, name string, cmd *exec.Cmd, stop os.Signal) *server {
	t.Helper()
	var log bytes.Buffer
	cmd.Stdout, cmd.Stderr = &log, &log
	require.NoError(t, cmd.Start())
	s := &server{t, cmd, make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		close(s.exited)
	}()
	t.Cleanup(func() {
		if s.end(stop); t.Failed() {
			t.Logf("%s:\n%s", name, log.Bytes()[max(0, log.Len()-6000):])
		}
	})
	return s
}

func (s *server) end(signal os.Signal) {
	_ = s.cmd.Process.Signal(signal)
	<-s.exited
}

// await gives up as soon as the server has ended.
func (s *server) await(check func() error) {
	s.t.Helper()
	harness.Eventually(s.t, func() error {
		select {
		case <-s.exited:
			s.t.Fatalf("%s has ended: %s", s.cmd.Path, s.cmd.ProcessState)
		default:
		}
		return check()
	})
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

// properties writes a file of testdata with its variables filled in.
func properties(t *testing.T, name string, vars map[string]string) string {
	t.Helper()
	vars["DIR"] = t.TempDir()
	text := os.Expand(read(t, filepath.Join("testdata", name)), func(name string) string { return vars[name] })
	return harness.WriteFile(t, vars["DIR"], name, text)
}

// startKafka returns the addresses of a broker in KRaft mode. The second wants apdex to log in.
func startKafka(t *testing.T) (address, guarded string) {
	t.Helper()
	address, guarded = harness.FreeAddress(t), harness.FreeAddress(t)
	config := properties(t, "broker.properties", map[string]string{"BROKER": address, "GUARDED": guarded, "CONTROLLER": harness.FreeAddress(t)})
	run(t, java(t, "kafka.tools.StorageTool", "format", "--cluster-id", "YXBkZXgtc3RyZWFtLWRldg", "--config", config,
		"--add-scram", "SCRAM-SHA-512=[name=apdex,password=right]"))
	serve(t, "Kafka", java(t, "kafka.Kafka", config), os.Kill).await(func() error {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
	return address, guarded
}

// startPostgres returns a connection to an empty server that can decode its log.
func startPostgres(t *testing.T) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), pgtest.Start(t, "wal_level=logical").DSN())
	require.NoError(t, err)
	return conn
}

// connect is a Kafka Connect worker that runs the shipped PostgreSQL connector.
type connect struct {
	*server
	url  string
	args []string
	env  []string
}

func startConnect(t *testing.T, broker string, source *pgx.ConnConfig) *connect {
	t.Helper()
	connector := shippedConnector(t, "payments-postgres.json")
	connector.Config["database.port"] = fmt.Sprint(source.Port)
	connector.Config["heartbeat.interval.ms"] = "500"
	connector.Config["signal.enabled.channels"], connector.Config["signal.kafka.topic"] = "kafka", "signals"
	connector.Config["signal.kafka.bootstrap.servers"] = broker
	text, err := json.Marshal(connector)
	require.NoError(t, err)

	rest := harness.FreeAddress(t)
	c := &connect{
		url: "http://" + rest + "/connectors/" + connector.Name,
		args: []string{
			"org.apache.kafka.connect.cli.ConnectStandalone",
			properties(t, "connect.properties", map[string]string{"BROKER": broker, "REST": rest}),
			harness.WriteFile(t, t.TempDir(), "connector.json", string(text)),
		},
		env: append(os.Environ(), "PAYMENTS_DB_HOST="+source.Host, "PAYMENTS_DB_NAME="+source.Database,
			"PAYMENTS_DB_USER=apdex_payments", "PAYMENTS_DB_PASSWORD=unused"),
	}
	c.start(t)
	return c
}

func (c *connect) start(t *testing.T) {
	cmd := java(t, c.args...)
	cmd.Env = c.env
	c.server = serve(t, "Kafka Connect", cmd, os.Kill)
}

type connector struct {
	Name   string            `json:"name"`
	Config map[string]string `json:"config"`
}

func shippedConnector(t *testing.T, name string) (c connector) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(read(t, harness.Root("deploy", "debezium", name))), &c))
	return c
}
