package cdc

import (
	"context"
	"errors"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/coredb"
	"github.com/apdex-stream/apdex-stream/internal/mssql"
)

// maxInFlight bounds memory: one batch being stored, one being transformed and one being read.
const maxInFlight = 3

// Batch is a run of one table's events. It must get exactly one Ack or Reject for each time that it
// is received.
type Batch struct {
	Database string
	Table    mssql.Name
	// Key names the columns that identify a row.
	Key    []string
	Events [][]byte

	source     *Source
	stored     func()
	rejections int
}

// Ack says that the batch is stored for good.
func (b *Batch) Ack() {
	b.stored()
	<-b.source.slots
}

// Reject has the batch delivered again, after a pause that grows.
func (b *Batch) Reject() {
	pause := 20 * time.Millisecond << min(b.rejections, 7)
	b.rejections++
	time.AfterFunc(pause, func() { b.source.batches <- b })
}

// Source is the stream of a database's changes.
type Source struct {
	config   Config
	pipeline Pipeline
	log      Logger
	db       *mssql.DB
	store    *coredb.Conn
	status   *statusBoard

	// A batch holds a slot from before it is read until it is acknowledged, so batches never blocks.
	slots   chan struct{}
	batches chan *Batch

	// loggedIn and replaced say whether that has ever happened to this Source.
	loggedIn, replaced bool
	vettedAt           time.Time
}

// New returns a Source that has not connected to anything. It must be Run once.
func New(config Config, store clickhouse.Config, pipeline Pipeline, log Logger) (*Source, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	return &Source{
		config:   config,
		pipeline: pipeline,
		log:      log,
		store:    coredb.New(store),
		status:   newStatusBoard(log),
		slots:    make(chan struct{}, maxInFlight),
		batches:  make(chan *Batch, maxInFlight),
	}, nil
}

// Batches delivers events at least once, and in order unless one is rejected. It is never closed.
func (s *Source) Batches() <-chan *Batch { return s.batches }

// Status returns how the source is doing now.
func (s *Source) Status() Status { return s.status.get() }

// Run reads until ctx ends, and then saves and releases the checkpoint and returns nil. An error
// is one that only an operator can mend.
func (s *Source) Run(ctx context.Context) (err error) {
	if s.db, err = mssql.Open(s.config.DSN); err != nil {
		return err
	}
	defer func() { _ = s.db.Close() }()
	defer s.store.Close()
	for {
		record, err := s.acquire(ctx)
		if err == nil {
			err = s.lead(ctx, record)
		}
		if isFatal(err) {
			return errors.Unwrap(err)
		}
		if ctx.Err() != nil {
			return nil
		}
	}
}

// drain waits until no batch is in flight.
func (s *Source) drain(ctx context.Context) error {
	for range maxInFlight {
		select {
		case s.slots <- struct{}{}:
			defer func() { <-s.slots }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
