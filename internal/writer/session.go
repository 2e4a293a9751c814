package writer

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/collapse"
)

// Row is a change and where it goes.
type Row struct {
	collapse.Row
	Table, Domain string
	// Refused is why the row is not stored. A write passes over a row that has it, and sets it on
	// a row that its table cannot hold.
	Refused error
}

// Session writes to one server, and does not retry. It is safe for concurrent use.
type Session struct {
	db *clickhouse.DB

	mu     sync.Mutex
	tables map[string]*openTable
}

// NewSession returns a session on a connection, which stays the caller's.
func NewSession(db *clickhouse.DB) *Session {
	return &Session{db: db, tables: map[string]*openTable{}}
}

// definitionAge is how long a table's definition is trusted when nothing has failed.
const definitionAge = 30 * time.Second

// table returns a table by a definition that was read after the given time.
func (s *Session) table(ctx context.Context, name string, after time.Time) (*openTable, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	known, now := s.tables[name], time.Now()
	if known != nil && known.read.After(after) {
		return known, nil
	}
	var (
		t   *collapse.Table
		err error
	)
	if known == nil {
		t, err = collapse.Open(ctx, s.db, name)
	} else {
		t, err = known.Refresh(ctx)
	}
	if err != nil {
		return nil, err
	}
	if known == nil || t != known.Table {
		known = &openTable{Table: t, queues: map[string]*queue{}}
		s.tables[name] = known
	}
	known.read = now
	return known, nil
}

// job is the rows of one table and domain, and how far they have come.
type job struct {
	name, domain string
	rows         []*Row

	table  *openTable
	batch  *collapse.Batch
	logged bool
}

func plan(rows []Row) (jobs []*job) {
	for i := range rows {
		row := &rows[i]
		if row.Refused != nil {
			continue
		}
		at := slices.IndexFunc(jobs, func(j *job) bool { return j.name == row.Table && j.domain == row.Domain })
		if at < 0 {
			at, jobs = len(jobs), append(jobs, &job{name: row.Table, domain: row.Domain})
		}
		jobs[at].rows = append(jobs[at].rows, row)
	}
	return jobs
}

// encode returns whether every row fitted.
func (j *job) encode(t *openTable) (complete bool) {
	if j.table != t {
		j.table, j.batch, j.logged = t, t.NewBatch(), false
		for _, row := range j.rows {
			row.Refused = j.batch.Add(row.Row)
		}
	}
	return j.batch.Len() == len(j.rows)
}

// Write logs and settles the rows.
func (s *Session) Write(ctx context.Context, rows []Row) error {
	for _, j := range plan(rows) {
		if err := s.run(ctx, j); err != nil {
			return err
		}
	}
	return nil
}

// run takes a job on from where it stopped. It believes a refusal, its own or the server's, only
// under a definition that is newer than the rows: the table may just have been altered.
func (s *Session) run(ctx context.Context, j *job) error {
	began := time.Now()
	t, err := s.table(ctx, j.name, began.Add(-definitionAge))
	if err == nil && !j.encode(t) {
		t, err = s.table(ctx, j.name, began)
	}
	for err == nil {
		j.encode(t)
		failure := j.store(ctx)
		if failure == nil || clickhouse.Transient(failure) {
			return failure
		}
		if t, err = s.table(ctx, j.name, time.Now()); t == j.table {
			return failure
		}
	}
	return err
}

func (j *job) store(ctx context.Context) error {
	if !j.logged {
		if err := j.table.Log(ctx, j.batch); err != nil {
			return err
		}
		j.logged = true
	}
	return j.table.settle(ctx, j.domain, j.batch)
}
