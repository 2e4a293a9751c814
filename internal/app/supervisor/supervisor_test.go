package supervisor_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"syscall"
	"testing"
	"time"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/app/config"
	"github.com/apdex-stream/apdex-stream/internal/app/pipelinefile"
	"github.com/apdex-stream/apdex-stream/internal/app/status"
	"github.com/apdex-stream/apdex-stream/internal/app/supervisor"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/tests/harness"
)

// doomed fails for good on its first read, or on its first write while the file `unless` is missing.
type doomed struct {
	host   *host.Pipeline
	unless string
}

func (doomed) Connect(context.Context) error { return nil }
func (doomed) Close(context.Context) error   { return nil }

func (d doomed) Read(context.Context) (*service.Message, service.AckFunc, error) {
	d.host.Fail(errors.New("the table is gone"))
	return nil, nil, service.ErrEndOfInput
}

func (d doomed) Write(context.Context, *service.Message) error {
	if _, err := os.Stat(d.unless); err == nil {
		return nil
	}
	d.host.Fail(fmt.Errorf("%s refused %s", d.host.ClickHouse.DSN, d.host.Name))
	return d.host.Err()
}

// patient retries inside Connect, as our own components do.
type patient struct {
	doomed
	log *service.Logger
}

func (p patient) Connect(ctx context.Context) error {
	p.log.Warn("waiting for the server")
	<-ctx.Done()
	return ctx.Err()
}

func init() {
	service.MustRegisterInput("patient", service.NewConfigSpec(), func(_ *service.ParsedConfig, res *service.Resources) (service.Input, error) {
		return patient{log: res.Logger()}, nil
	})
	spec := service.NewConfigSpec().Field(service.NewStringField("unless").Default(""))
	service.MustRegisterInput("doomed", spec, func(_ *service.ParsedConfig, res *service.Resources) (service.Input, error) {
		return doomed{host: host.Of(res)}, nil
	})
	service.MustRegisterOutput("doomed", spec, func(conf *service.ParsedConfig, res *service.Resources) (service.Output, int, error) {
		unless, err := conf.FieldString("unless")
		return doomed{host.Of(res), unless}, 1, err
	})
}

const source = "input: {generate: {interval: 1h, mapping: 'root = 1'}}\n"

func options(paths ...string) supervisor.Options {
	s := config.Defaults()
	s.ClickHouse.DSN, s.ShutdownTimeout = "clickhouse://u:pw@127.0.0.1:1", 200*time.Millisecond
	return supervisor.Options{
		Settings: s, Log: slog.New(slog.DiscardHandler), Paths: paths, Loader: new(pipelinefile.Loader),
	}
}

func TestAloneAFatalErrorIsTheResultWhereverItArises(t *testing.T) {
	const refused = "orders: clickhouse://u:pw@127.0.0.1:1 refused orders"
	for text, want := range map[string]string{
		"input: {doomed: {}}\noutput: {drop: {}}\n":                                      "orders: the table is gone",
		source + "output: {doomed: {}}\n":                                                refused,
		source + "output: {resource: out}\noutput_resources: [{label: out, doomed: {}}]": refused,
	} {
		o := options(harness.WriteFile(t, t.TempDir(), "orders.yaml", text))
		o.Loader.Alone = true
		ctx, cancel := context.WithTimeout(t.Context(), harness.Deadline)
		require.EqualError(t, supervisor.New(o).Run(ctx), want)
		require.NoError(t, ctx.Err())
		cancel()
	}
}

func TestAPipelineThatFailedWhileRunningWaitsForAReload(t *testing.T) {
	dir := t.TempDir()
	harness.WriteFile(t, dir, "good.yaml", source+"output: {drop: {}}\n")
	harness.WriteFile(t, dir, "orders.yaml", source+"output: {doomed: {unless: '"+dir+"/mended'}}\n")
	reload := make(chan os.Signal)
	o := options(dir)
	o.Reload, o.Settings.ShutdownTimeout = reload, 2*time.Second
	s := supervisor.New(o)
	ctx, stop := context.WithCancel(t.Context())
	result := make(chan error)
	go func() { result <- s.Run(ctx) }()
	waitFor := func(orders status.Live) {
		harness.Eventually(t, func() error {
			if got := s.Pipelines(); len(got) != 2 || got[0].State != status.Running || got[1] != orders {
				return fmt.Errorf("got %+v", got)
			}
			return nil
		})
	}

	waitFor(status.Live{Name: "orders", State: status.Failed, Error: "clickhouse://u:***@127.0.0.1:1 refused orders"})
	harness.WriteFile(t, dir, "mended", "")
	reload <- syscall.SIGHUP
	waitFor(status.Live{Name: "orders", State: status.Running})
	stop()
	require.NoError(t, <-result)
}

func TestAPipelineThatCannotConnectSaysWhy(t *testing.T) {
	o := options(harness.WriteFile(t, t.TempDir(), "orders.yaml", "input: {patient: {}}\noutput: {drop: {}}\n"))
	o.Settings.ShutdownTimeout = harness.Deadline
	s := supervisor.New(o)
	ctx, stop := context.WithCancel(t.Context())
	result := make(chan error)
	go func() { result <- s.Run(ctx) }()

	want := status.Live{Name: "orders", State: status.Connecting, Error: "waiting for the server"}
	harness.Eventually(t, func() error {
		if got := s.Pipelines(); len(got) != 1 || got[0] != want {
			return fmt.Errorf("got %+v", got)
		}
		return nil
	})
	stop()
	require.NoError(t, <-result)
}
