package cdc

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/coredb"
)

const (
	// maxHeld bounds memory: one batch being read, and two whose events the pipeline still needs.
	maxHeld = 3
	// maxUnanswered is never reached: a pipeline takes far fewer batches at a time.
	maxUnanswered = 1 << 30
)

// Source is the stream of a database's changes.
type Source struct {
	config   Config
	pipeline Pipeline
	log      Logger
	db       *mssql.DB
	store    *coredb.Conn
	status   *statusBoard

	// A batch holds a slot from before it is read until it is released, so batches never blocks.
	slots   chan struct{}
	batches chan *Batch
	// unanswered counts the batches that have been handed on and are not done with.
	unanswered *semaphore.Weighted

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
		config:     config,
		pipeline:   pipeline,
		log:        log,
		store:      coredb.New(store),
		status:     newStatusBoard(log),
		slots:      make(chan struct{}, maxHeld),
		batches:    make(chan *Batch, maxHeld),
		unanswered: semaphore.NewWeighted(maxUnanswered),
	}, nil
}

// SetDestination completes the configuration, before Run.
func (s *Source) SetDestination(d Destination) { s.config.Destination = d }

// Batches delivers events at least once, and in order unless one is rejected. It is never closed.
func (s *Source) Batches() <-chan *Batch { return s.batches }

// Status returns how the source is doing now.
func (s *Source) Status() Status { return s.status.get() }

// Run reads until ctx ends, and then saves and releases the checkpoint and returns nil. An error
// is one that only an operator can mend.
func (s *Source) Run(ctx context.Context) (err error) {
	if err := s.config.Destination.Validate(s.config.Tables); err != nil {
		return err
	}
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
	err := s.unanswered.Acquire(ctx, maxUnanswered)
	if err == nil {
		s.unanswered.Release(maxUnanswered)
	}
	return err
}
