// Package host is what the components of one pipeline share with each other and with the program
// that runs them: the ClickHouse address, the first fatal error, and what the processors declared.
package host

import (
	"cmp"
	"context"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/source/debezium"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// Pipeline is the shared state of one running pipeline file.
type Pipeline struct {
	// Name is the file's name with no extension.
	Name       string
	ClickHouse clickhouse.Config
	// Bundled has the components pass a Bundle in place of a batch of messages.
	Bundled bool
	Layout  Layout
	// Upkeep says that a command, and not a stream, stores what the processors make.
	Upkeep bool
	// Guest says that the domain's settings are another pipeline's, and must stay as they are.
	Guest bool

	failed context.Context
	fail   context.CancelCauseFunc

	mu        sync.Mutex
	mappings  []Mapping
	tasks     []Task
	store     Store
	replica   string
	stall     error
	stalledAt time.Time
	events    *debezium.Scope
}

// Layout is what a pipeline's file says of where rows go.
type Layout struct {
	// Collapses says that the output is clickhouse_collapse. Table and OwnsTable are its settings.
	Collapses bool
	Table     string
	OwnsTable bool
	// Exports is that of its input.
	Exports bool
	// Script is the text of the processors' settings, Bloblang included.
	Script string
	// OwnSteps says that there is a processor other than debezium_to_sign and onec_apdex.
	OwnSteps bool
	// Mapping returns the text at a path under onec_apdex. It is nil without that processor.
	Mapping func(path ...string) string
}

// Task is work that a processor needs done in ClickHouse. The output calls it once the tables
// exist and before it stores a row, and a job does every hour, so it must be safe to repeat.
type Task func(ctx context.Context, config clickhouse.Config) error

type key struct{}

// New returns the state of a pipeline that has not started.
func New(name string, config clickhouse.Config) *Pipeline {
	p := &Pipeline{Name: name, ClickHouse: config}
	p.failed, p.fail = context.WithCancelCause(context.Background())
	return p
}

// Attach makes p the pipeline of every component built on res from now on.
func (p *Pipeline) Attach(res *service.Resources) { res.SetGeneric(key{}, p) }

// Of returns the pipeline that a component belongs to. In a program that attached none, such as
// the test runner, it is one with the default ClickHouse address.
func Of(res *service.Resources) *Pipeline {
	dsn := cmp.Or(os.Getenv("CLICKHOUSE_DSN"), clickhouse.DefaultDSN)
	p, _ := res.GetOrSetGeneric(key{}, New("", clickhouse.Config{DSN: dsn}))
	return p.(*Pipeline)
}

// Fail stops the pipeline for good. Benthos has no fatal error: it would retry for ever or exit 0.
// The first error wins, and should name the cause and the fix.
func (p *Pipeline) Fail(err error) { p.fail(err) }

// Failed is closed by the first Fail.
func (p *Pipeline) Failed() <-chan struct{} { return p.failed.Done() }

// Err returns the error of the first Fail, or nil.
func (p *Pipeline) Err() error { return context.Cause(p.failed) }

// Declare records a processor's mapping and its tasks. Processors call it while they are built,
// which may be after the input and the output have begun to connect: see Mappings.
func (p *Pipeline) Declare(m Mapping, tasks ...Task) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if slices.ContainsFunc(p.mappings, func(known Mapping) bool { return known.Domain == m.Domain }) {
		return
	}
	p.mappings = append(p.mappings, m)
	p.tasks = append(p.tasks, tasks...)
}

// Mappings returns what has been declared. Benthos builds the input, the processors and the output
// in that order, so the list is complete once Store is not nil.
func (p *Pipeline) Mappings() []Mapping {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.mappings)
}

// Tasks returns the declared tasks.
func (p *Pipeline) Tasks() []Task {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.tasks)
}

// SetStore is called by an output that can sweep, while it is built.
func (p *Pipeline) SetStore(s Store) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.store = s
}

// Store returns the pipeline's output, or nil when it has none that can sweep.
func (p *Pipeline) Store() Store {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.store
}

// SetReplica is called by the output, with the identity of a server, before it writes there.
func (p *Pipeline) SetReplica(id string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.replica = id
}

// Replica identifies the ClickHouse server that the output writes to, and is empty until it has
// connected. An input records it with its position, and rewinds by a margin when it changes: the
// new server may never receive what the old one acknowledged last.
func (p *Pipeline) Replica() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.replica
}

// Stall is called by the output at each failed write that it will try again.
func (p *Pipeline) Stall(cause error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stall, p.stalledAt = cause, time.Now()
}

// Stalled returns why the output cannot write, or nil once it has been quiet for longer than it pauses.
func (p *Pipeline) Stalled() error {
	const longestPause = 8 * time.Second
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.stalledAt) > longestPause {
		return nil
	}
	return p.stall
}

// AwaitStore lets Benthos, which starts an input before it builds the rest, finish building. It
// returns nil after a second when the output is not one that announces itself.
func (p *Pipeline) AwaitStore(ctx context.Context) Store {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	for p.Store() == nil && ctx.Err() == nil {
		time.Sleep(5 * time.Millisecond)
	}
	return p.Store()
}
