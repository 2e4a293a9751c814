// The demo runs pipelines/orders.yaml against an invented 1C infobase on the SQL Server stand-in.
// Run it from the root of the checkout with the task "demo".
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/store/embedded"
)

func main() {
	binary := flag.String("binary", "bin/apdex-stream", "the `path` of the built apdex-stream")
	history := flag.Int("history", 150_000, "the `number` of measurements in the two weeks of history")
	every := flag.Duration("every", 3*time.Second, "how often APDEX is printed")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *binary, *history, *every)
	interrupted := ctx.Err() != nil
	stop()
	if !interrupted {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
	fmt.Println("\nStopped, and the demo's data is removed.")
}

// run returns when something fails, or ctx ends.
func run(ctx context.Context, binary string, history int, every time.Duration) error {
	if _, err := embedded.Fetch(ctx, os.Stderr); err != nil {
		return err
	}
	ctx, fail := context.WithCancelCause(ctx)
	owner := &lifetime{fail: fail}
	defer owner.end()

	fmt.Printf("Inventing a 1C infobase on the SQL Server stand-in: %d measurements over two weeks.\n", history)
	base := newInfobase(owner, history)
	owner.Cleanup(base.Run(8))

	product, err := startProduct(owner, binary, base.dsn)
	if err != nil {
		return err
	}
	fmt.Printf("Running %s -c %s\n", binary, pipelineFile)
	if err := product.awaitSnapshot(ctx, base.began, history); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	fmt.Printf("\nThe page:  http://%s\n", product.address)
	fmt.Printf("A report:  CLICKHOUSE_DSN=%s %s report --limit 10\n", product.clickhouse, binary)
	fmt.Printf("Release %s has just slowed %s. Nobody has told apdex-stream: give it a minute or two.\n", badRelease, base.slowed.Name)
	fmt.Printf("\nAPDEX of the last %s, as ClickHouse has it. Ctrl-C stops the demo.\n", window)

	for told := map[string]bool{}; ; {
		s, err := product.score(ctx, time.Now().Add(-window), time.Now().Add(time.Minute))
		if err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		fmt.Printf("%s  %s\n", time.Now().Format(time.TimeOnly), s)
		incidents, err := product.incidents(ctx)
		if err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		for _, i := range incidents {
			if !told[i.Operation] {
				told[i.Operation] = true
				fmt.Printf("\nINCIDENT: %s is %.1f times slower than usual. Cause: %s. The page has the evidence.\n\n", i.Operation, i.Slowdown, cmp.Or(i.Cause, "not known"))
			}
		}
		if err := pause(ctx, every); err != nil {
			return err
		}
	}
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

// lifetime does for the stand-in what a test would: it takes its failures and runs its clean-ups.
type lifetime struct {
	fail     context.CancelCauseFunc
	cleanups []func()
}

func (l *lifetime) Helper()                           {}
func (l *lifetime) Cleanup(do func())                 { l.cleanups = append(l.cleanups, do) }
func (l *lifetime) Fatalf(format string, args ...any) { l.fail(fmt.Errorf(format, args...)) }
func (l *lifetime) Skipf(format string, args ...any)  { l.Fatalf(format, args...) }

func (l *lifetime) end() {
	for _, do := range slices.Backward(l.cleanups) {
		do()
	}
}
