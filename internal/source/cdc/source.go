package cdc

import (
	"context"
	"errors"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/source/feed"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/coredb"
)

// Source is the stream of a database's changes.
type Source struct {
	config   Config
	pipeline Pipeline
	log      feed.Logger
	db       *mssql.DB
	store    *coredb.Conn
	status   *feed.Board
	outbox   *feed.Outbox
	lease    *feed.Lease[State]

	// loggedIn says whether that has ever happened to this Source.
	loggedIn bool
	vettedAt time.Time
}

// New returns a Source that has not connected to anything. It must be Run once.
func New(config Config, store clickhouse.Config, pipeline Pipeline, log feed.Logger) (*Source, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	return &Source{
		config:   config,
		pipeline: pipeline,
		log:      log,
		store:    coredb.New(store),
		status:   feed.NewBoard(log),
		outbox:   feed.NewOutbox(),
	}, nil
}

// SetDestination completes the configuration, before Run.
func (s *Source) SetDestination(d feed.Destination) { s.config.Destination = d }

// Batches delivers events at least once, and in order unless one is rejected. It is never closed.
func (s *Source) Batches() <-chan *feed.Batch { return s.outbox.Batches() }

// Status returns how the source is doing now.
func (s *Source) Status() feed.Status { return s.status.Get() }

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
	s.lease = s.newLease()
	for {
		record, err := s.lease.Acquire(ctx)
		if err == nil {
			err = s.lead(ctx, record)
		}
		if feed.IsFatal(err) {
			return errors.Unwrap(err)
		}
		if ctx.Err() != nil {
			return nil
		}
	}
}
