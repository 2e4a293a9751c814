package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/store/embedded"
)

const (
	pipelineFile = "pipelines/orders.yaml"
	window       = 20 * time.Second
)

// product is apdex-stream, used only through its command line.
type product struct {
	binary, address, clickhouse string
	env                         []string
}

func startProduct(owner *lifetime, binary, sourceDSN string) (*product, error) {
	dir, err := os.MkdirTemp("", "apdex-demo-")
	if err != nil {
		return nil, err
	}
	owner.Cleanup(func() { _ = os.RemoveAll(dir) })
	// While the demo holds the engine too, it is sure to have stopped before its folder is removed.
	lease, err := embedded.Attach(context.Background(), dir)
	if err != nil {
		return nil, err
	}
	owner.Cleanup(func() { _ = lease.Close() })

	p := &product{binary: binary, clickhouse: "local:" + dir}
	if p.address, err = freeAddress(); err != nil {
		return nil, err
	}
	p.env = append(os.Environ(), "CLICKHOUSE_DSN="+p.clickhouse, "ORDERS_MSSQL_DSN="+sourceDSN, "APDEX_HTTP_ADDRESS="+p.address, "APDEX_HTTP_PASSWORD=")

	var log strings.Builder
	cmd := exec.Command(binary, "-c", filepath.FromSlash(pipelineFile))
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = p.env, &log, &log, time.Second
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("%w: build it with the task \"build\", or run the task \"demo\"", err)
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = cmd.Wait()
		owner.Fatalf("apdex-stream has ended (%s):\n%s", cmd.ProcessState, &log)
	}()
	owner.Cleanup(func() {
		if cmd.Process.Signal(os.Interrupt) != nil {
			_ = cmd.Process.Kill()
		}
		<-ended
	})
	return p, nil
}

// freeAddress prefers the product's usual port.
func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:4195")
	if err != nil {
		if listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			return "", err
		}
	}
	return listener.Addr().String(), listener.Close()
}

type score struct {
	Apdex float64 `json:"apdex"`
	Count int     `json:"count"`
	P95   float64 `json:"p95_seconds"`
}

func (s score) String() string {
	if s.Count == 0 {
		return "no data"
	}
	const width = 30
	filled := int(s.Apdex*width + 0.5)
	return fmt.Sprintf("%.3f %s%s %4d measurements, p95 %5.2f s", s.Apdex, strings.Repeat("█", filled), strings.Repeat("░", width-filled), s.Count, s.P95)
}

// ask runs a command that prints a JSON array.
func ask[Row any](ctx context.Context, p *product, command string, arguments ...string) (rows []Row, _ error) {
	cmd := exec.CommandContext(ctx, p.binary, append([]string{command, "--format", "json"}, arguments...)...)
	cmd.Env = p.env
	out, err := cmd.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %s", command, failed.Stderr)
	}
	if err == nil {
		err = json.Unmarshal(out, &rows)
	}
	return rows, err
}

func (p *product) score(ctx context.Context, from, to time.Time) (score, error) {
	scores, err := ask[score](ctx, p, "report", "--by", "domain", "--from", from.Format(time.RFC3339), "--to", to.Format(time.RFC3339))
	if len(scores) == 0 {
		return score{}, err
	}
	return scores[0], nil
}

type incident struct {
	Operation string  `json:"operation"`
	Slowdown  float64 `json:"slowdown"`
	Cause     string  `json:"blamed"`
}

// incidents returns those that the running pipeline has opened.
func (p *product) incidents(ctx context.Context) ([]incident, error) {
	return ask[incident](ctx, p, "sql", "SELECT operations[1] AS operation, slowdown, trimBoth(concat(cause_by, ' ', cause)) AS blamed FROM incidents")
}

// awaitSnapshot shows the history arriving.
func (p *product) awaitSnapshot(ctx context.Context, began time.Time, history int) error {
	shown := 0
	for deadline := time.Now().Add(10 * time.Minute); ; {
		// The report fails until the pipeline has created its tables.
		s, err := p.score(ctx, began.Add(-time.Hour), time.Now())
		if s.Count > shown {
			shown = s.Count
			fmt.Printf("  snapshot: %d of %d\n", min(shown, history), history)
		}
		if s.Count >= history {
			return nil
		}
		if time.Now().After(deadline) {
			return errors.Join(errors.New("the snapshot has not finished"), err)
		}
		if err := pause(ctx, 500*time.Millisecond); err != nil {
			return err
		}
	}
}
