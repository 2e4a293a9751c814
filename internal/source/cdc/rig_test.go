package cdc_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/source/cdc"
	"github.com/apdex-stream/apdex-stream/internal/source/feed"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/store/checkpoint"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/health"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
	"github.com/apdex-stream/apdex-stream/tests/standin"
)

func TestMain(m *testing.M) {
	// These tests mostly wait for a tick, so more of them fit than there are cores.
	_ = flag.Set("test.parallel", "10")
	chtest.Main(m)
}

const (
	patience = time.Minute
	glance   = 10 * time.Millisecond
	// register is shaped like 1C's: a unique clustered index, and no primary key.
	register    = "dbo._Reg"
	changeTable = "cdc.dbo__Reg_CT"
)

// rig is a source database with one captured table, and a pipeline that keeps what it is given.
type rig struct {
	t      testing.TB
	src    *standin.Source
	store  clickhouse.Config
	config cdc.Config
	*sink
}

func newRig(t *testing.T, options ...standin.Option) *rig {
	t.Parallel()
	r := &rig{t: t, src: standin.New(t, options...), store: clickhouse.Config{DSN: chtest.DSN(t)}, sink: newSink()}
	r.src.Exec(`CREATE TABLE dbo._Reg (part numeric(14,0) NOT NULL DEFAULT 0, id int NOT NULL, v nvarchar(50) NULL);
		CREATE UNIQUE CLUSTERED INDEX _Reg_1 ON dbo._Reg (part, id)`)
	r.src.EnableCDC(register)
	r.config = testConfig(r.src, "_Reg")
	return r
}

func testConfig(src *standin.Source, table string) cdc.Config {
	return cdc.Config{
		DSN: src.DSN(), Tables: []mssql.Name{{Schema: "dbo", Table: table}}, CheckpointKey: "test", Snapshot: true, BatchRows: 1000,
		PollInterval: 20 * time.Millisecond, CheckInterval: 200 * time.Millisecond, QueryTimeout: patience,
		CaptureTimeout: time.Minute, TakeoverAfter: time.Second, RewindMargin: time.Hour,
	}
}

// insert adds the rows from..to in one statement.
func (r *rig) insert(from, to int) {
	var rows []string
	for id := from; id <= to; id++ {
		rows = append(rows, fmt.Sprintf("(%d, %d, N'row %d')", id%3, id, id))
	}
	r.src.Exec("INSERT INTO dbo._Reg (part, id, v) VALUES " + strings.Join(rows, ", "))
}

// converge waits until the sink holds just what a plain SELECT of the table gives.
func (r *rig) converge(table ...string) {
	r.t.Helper()
	rows, err := r.src.SQL.Query("SELECT id, v FROM " + append(table, register)[0])
	require.NoError(r.t, err)
	defer func() { _ = rows.Close() }()
	want := map[int]string{}
	for rows.Next() {
		var id int
		var v string
		require.NoError(r.t, rows.Scan(&id, &v))
		want[id] = v
	}
	require.NoError(r.t, rows.Err())
	require.EventuallyWithT(r.t, func(c *assert.CollectT) { assert.Equal(c, want, r.rows()) }, patience, glance)
}

func (r *rig) until(what string, condition func() bool) {
	r.t.Helper()
	require.Eventually(r.t, condition, patience, glance, what)
}

func (r *rig) saved() cdc.State {
	db := chtest.Connect(r.t, r.store.DSN)
	record, err := cdc.Load(r.t.Context(), db, r.config.CheckpointKey)
	require.NoError(r.t, err)
	return record.State
}

func (r *rig) edit(edit func(*cdc.State) error) {
	require.NoError(r.t, checkpoint.Edit(r.t.Context(), chtest.Connect(r.t, r.store.DSN), r.config.CheckpointKey, edit))
}

// run is a running Source.
type run struct {
	*cdc.Source
	rig    *rig
	cancel context.CancelFunc
	ended  chan struct{}
	err    error

	mu  sync.Mutex
	log []string
}

// startManual runs a Source whose batches the test takes itself.
func (r *rig) startManual() *run {
	p := &run{rig: r, ended: make(chan struct{})}
	var err error
	p.Source, err = cdc.New(r.config, r.store, r.sink, p)
	require.NoError(r.t, err)
	var ctx context.Context
	ctx, p.cancel = context.WithCancel(context.Background())
	go func() {
		defer close(p.ended)
		p.err = p.Run(ctx)
	}()
	r.t.Cleanup(func() {
		p.cancel()
		<-p.ended
		if r.t.Failed() {
			r.t.Logf("%s\nended with: %v", strings.Join(p.log, "\n"), p.err)
		}
	})
	return p
}

// start runs a Source into the sink.
func (r *rig) start() *run {
	p := r.startManual()
	go p.consume()
	return p
}

// follow starts a Source and waits until it has stored the table and gone on to its changes.
func (r *rig) follow() *run {
	p := r.start()
	p.catchUp()
	r.converge()
	return p
}

func (p *run) consume() {
	for {
		select {
		case batch := <-p.Batches():
			p.rig.take(batch)
			batch.Ack()
		case <-p.ended:
			return
		}
	}
}

func (p *run) next() *feed.Batch {
	p.rig.t.Helper()
	select {
	case batch := <-p.Batches():
		return batch
	case <-p.ended:
	case <-time.After(patience):
	}
	require.FailNow(p.rig.t, "no batch came")
	return nil
}

// catchUp waits until all that has been captured is stored.
func (p *run) catchUp() {
	p.rig.t.Helper()
	p.rig.src.WaitCaptured()
	top, err := mssql.MaxLSN(p.rig.t.Context(), p.rig.src.SQL)
	require.NoError(p.rig.t, err)
	p.rig.until("the source catches up", func() bool {
		status := p.Status()
		return status.State == health.Streaming && status.Position >= top.String()
	})
}

func (p *run) stop() {
	p.cancel()
	<-p.ended
	require.NoError(p.rig.t, p.err)
}

func (p *run) failure() error {
	p.rig.t.Helper()
	select {
	case <-p.ended:
		return p.err
	case <-time.After(patience):
		return errors.New("the source is still running")
	}
}

func (p *run) waitsFor(text string) {
	p.rig.t.Helper()
	p.rig.until("the source waits for: "+text, func() bool {
		status := p.Status()
		return status.State == health.Waiting && strings.Contains(status.Detail, text)
	})
}

func (p *run) Infof(format string, args ...any) { p.Warnf(format, args...) }

func (p *run) Warnf(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.log = append(p.log, fmt.Sprintf(format, args...))
}

func (p *run) logged() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return strings.Join(p.log, "\n")
}
