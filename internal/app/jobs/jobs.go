// Package jobs runs the work that a process does on a schedule. Processes that share a store take
// turns: each job has a checkpoint, which its runner holds and which keeps the last result.
package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/redact"
	"github.com/apdex-stream/apdex-stream/internal/store/checkpoint"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/coredb"
	"github.com/apdex-stream/apdex-stream/internal/store/health"
	"github.com/apdex-stream/apdex-stream/internal/when"
)

const (
	keyPrefix = "job:"
	heartbeat = 5 * time.Second
	// silence is how long a runner may miss its heartbeats before another takes the job over.
	silence = 6 * heartbeat
)

// Job is one kind of work for one owner.
type Job struct {
	// Name is a fixed word, such as verify. Owner is the pipeline, or begins with StoreOwner.
	Name, Owner string
	// Look is the pause before each call of Due.
	Look time.Duration
	// Idle, if set, spares that call, and a read of the store, while it returns true.
	Idle func() bool
	Due  func(ctx context.Context, db *clickhouse.DB, last Result) (bool, error)
	// Run returns what it did in one line. Its context ends if another process takes the job over.
	Run func(ctx context.Context) (summary string, _ error)
}

// Result is how a job's last run ended.
type Result struct {
	Name       string    `json:"name"`
	Owner      string    `json:"-"`
	FinishedAt time.Time `json:"finished_at"`
	Summary    string    `json:"summary"`
	// Process is the host:pid that ran it.
	Process string `json:"process"`
	// Failures counts the runs that have failed in a row.
	Failures int `json:"failures"`
}

// Every returns a Job.Due for work that is repeated after a pause.
func Every(pause time.Duration) func(context.Context, *clickhouse.DB, Result) (bool, error) {
	return func(_ context.Context, _ *clickhouse.DB, last Result) (bool, error) {
		return time.Since(last.FinishedAt) >= pause, nil
	}
}

// StoreOwner marks the work of the whole store. No pipeline's name has it.
const StoreOwner = "/"

// OfStore reports whether the job belongs to no one pipeline.
func (r Result) OfStore() bool { return strings.HasPrefix(r.Owner, StoreOwner) }

// Ours reports whether it was this process that ran the job.
func (r Result) Ours() bool { return r.Process == health.ThisProcess() }

// Sticky is Every for work that is best left with one process. Others step in only when that one is late.
func Sticky(pause time.Duration) func(context.Context, *clickhouse.DB, Result) (bool, error) {
	return func(_ context.Context, _ *clickhouse.DB, last Result) (bool, error) {
		since := time.Since(last.FinishedAt)
		return since >= 3*pause || since >= pause && last.Ours(), nil
	}
}

// Keep runs a job whenever it is due, until ctx ends.
func (j Job) Keep(ctx context.Context, store clickhouse.Config, log *slog.Logger) {
	conn := coredb.New(store)
	defer conn.Close()
	for complained := ""; when.Sleep(ctx, j.Look) == nil; {
		if j.Idle != nil && j.Idle() {
			continue
		}
		err := j.runIfDue(ctx, conn)
		if err == nil || ctx.Err() != nil || errors.Is(err, checkpoint.ErrReplaced) {
			complained = ""
		} else if complained != err.Error() {
			complained = err.Error()
			log.Warn(fmt.Sprintf("The job %s failed, and will be tried again: %v", j.Name, err))
		}
	}
}

func (j Job) runIfDue(ctx context.Context, conn *coredb.Conn) error {
	var (
		record checkpoint.Record[Result]
		due    bool
	)
	err := conn.Do(ctx, func(ctx context.Context, db *clickhouse.DB) (err error) {
		if record, err = checkpoint.Load[Result](ctx, db, keyPrefix+j.Name+":"+j.Owner); err == nil {
			due, err = j.Due(ctx, db, record.State)
		}
		return err
	})
	if err != nil || !due || !record.Abandoned(silence) {
		return err
	}
	record.Claim()
	// Of two that claim at once, the loser may learn it only at its second write.
	for range 2 {
		if err := errors.Join(conn.Do(ctx, record.Save), when.Sleep(ctx, 100*time.Millisecond)); err != nil {
			return err
		}
	}
	summary, err := j.runHolding(ctx, conn, &record)
	if ctx.Err() == nil {
		failures := 0
		if err != nil {
			summary, failures = err.Error(), record.State.Failures+1
		}
		record.State = Result{Name: j.Name, FinishedAt: time.Now().UTC(), Summary: redact.Text(summary), Failures: failures, Process: health.ThisProcess()}
	}
	record.Holder = ""
	releasing, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	return cmp.Or(err, conn.Do(releasing, record.Save))
}

func (j Job) runHolding(ctx context.Context, conn *coredb.Conn, record *checkpoint.Record[Result]) (string, error) {
	ctx, stop := context.WithCancel(ctx)
	var holding sync.WaitGroup
	defer holding.Wait()
	defer stop()
	holding.Go(func() {
		for when.Sleep(ctx, heartbeat) == nil {
			if errors.Is(conn.Do(ctx, record.Save), checkpoint.ErrReplaced) {
				stop()
			}
		}
	})
	return j.Run(ctx)
}

// Results returns the last result of each job that has run.
func Results(ctx context.Context, db *clickhouse.DB) (results []Result, _ error) {
	keys, err := checkpoint.Keys(ctx, db, keyPrefix)
	for i := 0; i < len(keys) && err == nil; i++ {
		var record checkpoint.Record[Result]
		record, err = checkpoint.Load[Result](ctx, db, keys[i])
		if record.State.Name != "" {
			record.State.Owner = strings.TrimPrefix(keys[i], keyPrefix+record.State.Name+":")
			results = append(results, record.State)
		}
	}
	return results, err
}
