package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/apdex-stream/apdex-stream/tests/harness"
)

// shipped returns a file of pipelines, with each old text replaced by its new one.
func shipped(name string, oldNew ...string) (string, error) {
	raw, err := os.ReadFile(harness.Root("pipelines", name))
	text := string(raw)
	for i := 0; i < len(oldNew) && err == nil; i += 2 {
		if !strings.Contains(text, oldNew[i]) {
			err = fmt.Errorf("pipelines/%s no longer holds %q", name, oldNew[i])
		}
		text = strings.Replace(text, oldNew[i], oldNew[i+1], 1)
	}
	return text, err
}

// payments is the shipped Kafka pipeline. It commits often, since its offsets time the run.
func payments(t *topic, group string, oldNew ...string) (string, error) {
	return shipped("payments.yaml", append(oldNew,
		"${PAYMENTS_KAFKA_BROKERS}", t.broker.address,
		"consumer_group: apdex-stream-payments", fmt.Sprintf("consumer_group: %s\n    topics: [%s]\n    commit_period: 10ms", group, t.name),
	)...)
}

// startOurs runs apdex-stream on the given pipeline files, and profiles it if that was asked for.
func (l *lab) startOurs(ctx context.Context, db database, pipelines ...string) (*process, error) {
	dir := filepath.Join(l.dir, l.name("pipelines"))
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	for i, text := range pipelines {
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprintf("%d.yaml", i)), []byte(text), 0o600); err != nil {
			return nil, err
		}
	}
	settings := "http: {address: '127.0.0.1:0', password: '', debug_endpoints: true}"
	if err := os.WriteFile(filepath.Join(l.dir, "config.yaml"), []byte(settings), 0o600); err != nil {
		return nil, err
	}
	args := []string{"streams", dir}
	if len(pipelines) == 1 {
		args = []string{"-c", filepath.Join(dir, "0.yaml")}
	}
	p, err := l.start(ctx, []string{"CLICKHOUSE_DSN=" + db.dsn}, l.binary, args...)
	if err == nil && l.profiles != "" {
		go profile(p, filepath.Join(l.profiles, l.name(l.running+"-")))
	}
	return p, err
}

var (
	listening = regexp.MustCompile(`Listening on (http://[^\s"]+)`)
	nonWord   = regexp.MustCompile(`\W+`)
)

// profile saves a CPU profile every two seconds, since a run's length is not known beforehand.
// `go tool pprof PREFIX*` adds them up.
func profile(p *process, prefix string) {
	var url []string
	for ; url == nil && p.err() == nil; time.Sleep(20 * time.Millisecond) {
		url = listening.FindStringSubmatch(p.tail())
	}
	for slice := 0; p.err() == nil; slice++ {
		response, err := http.Get(url[1] + "/debug/pprof/profile?seconds=2")
		if err != nil {
			return
		}
		body, err := io.ReadAll(response.Body)
		if _ = response.Body.Close(); err != nil || response.StatusCode != http.StatusOK {
			return
		}
		if err := os.WriteFile(fmt.Sprintf("%s.%d.pprof", prefix, slice), body, 0o600); err != nil {
			fmt.Fprintln(os.Stderr, err)
			return
		}
	}
}
