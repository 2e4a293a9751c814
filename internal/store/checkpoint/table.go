// Package checkpoint keeps a source's place in ClickHouse, beside the data, and decides which process
// may move it. What a place is, only its source knows.
package checkpoint

import (
	"context"
	"crypto/rand"
	"database/sql"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/health"
)

// ClickHouse has no compare-and-swap, so ownership is an order: the row with the highest
// (term, token, seq) is the checkpoint. A process takes over by writing the next term, and learns that
// it has been replaced by reading back after each write. What a replaced process writes, however
// late, ranks below. For a moment two may both work, which is safe: changes can be stored twice.

// Format is the version of the states' JSON form. A program refuses a checkpoint with a higher one.
const Format = 1

var (
	//go:embed load.sql
	loadSQL string
	//go:embed save.sql
	saveSQL string
)

var (
	// ErrReplaced means that another process has taken the checkpoint over.
	ErrReplaced = errors.New("another process has taken over the checkpoint")
	// ErrUnreadable is a checkpoint that this program must not use.
	ErrUnreadable = errors.New("the checkpoint cannot be read")
)

// Record is a checkpoint as it is stored, and its holder's claim to it.
type Record[S any] struct {
	Key   string
	State S
	// Holder is host:pid, and empty once the checkpoint is released.
	Holder string
	// Age is the time since it was written, by ClickHouse's clock.
	Age time.Duration

	term, seq uint64
	token     string
}

// Load returns the checkpoint. One that has never been written has the zero State.
func Load[S any](ctx context.Context, db *clickhouse.DB, key string) (Record[S], error) {
	var (
		r      = Record[S]{Key: key}
		format uint16
		state  string
		age    int64
	)
	err := db.QueryRow(ctx, loadSQL, key).Scan(&r.term, &r.token, &r.seq, &r.Holder, &format, &state, &age)
	switch {
	case errors.Is(err, sql.ErrNoRows), clickhouse.Code(err) == clickhouse.CodeUnknownTable:
		return r, nil
	case err != nil:
		return r, fmt.Errorf("read checkpoint %q: %w", key, err)
	}
	r.Age = time.Duration(age) * time.Millisecond
	if format > Format {
		return r, fmt.Errorf("%w: %q has format %d, and this version knows up to %d: upgrade apdex-stream", ErrUnreadable, key, format, Format)
	}
	if err := json.Unmarshal([]byte(state), &r.State); err != nil {
		return r, fmt.Errorf("%w: %q is damaged (%w): remove it with `apdex-stream retire`, which keeps the data", ErrUnreadable, key, err)
	}
	return r, nil
}

// Claim makes this process the holder, whoever it was before. It takes effect with the next Save.
func (r *Record[S]) Claim() {
	r.term, r.token, r.seq, r.Holder = r.term+1, processToken+rand.Text()[:tokenLength], 0, health.ThisProcess()
}

// Save writes the record, which must have been claimed. With an empty Holder that releases it.
func (r *Record[S]) Save(ctx context.Context, db *clickhouse.DB) error {
	state, err := json.Marshal(r.State)
	if err != nil {
		return err
	}
	r.seq++
	direct := db.Direct(ctx)
	if err := db.Exec(direct, saveSQL, r.Key, r.term, r.token, r.seq, r.Holder, Format, string(state)); err != nil {
		return fmt.Errorf("write checkpoint %q: %w", r.Key, err)
	}
	top, err := Load[S](ctx, db, r.Key)
	if top.term > r.term || top.term == r.term && top.token > r.token {
		return ErrReplaced
	}
	return err
}

// Edit changes a checkpoint and leaves it released. A running pipeline starts again from the result.
func Edit[S any](ctx context.Context, db *clickhouse.DB, key string, edit func(*S) error) error {
	r, err := Load[S](ctx, db, key)
	if err != nil {
		return err
	}
	if err := edit(&r.State); err != nil {
		return err
	}
	return r.saveOverHolder(ctx, db)
}

// saveOverHolder skips a term, so that it wins over a pipeline that claims what it read at the same moment.
// Being replaced afterwards is no failure: whoever did it has read the result.
func (r *Record[S]) saveOverHolder(ctx context.Context, db *clickhouse.DB) error {
	r.Claim()
	r.term, r.Holder = r.term+1, ""
	if err := r.Save(ctx, db); !errors.Is(err, ErrReplaced) {
		return err
	}
	return nil
}

// Reset replaces a checkpoint, if there is one, by what keep makes of it. That may have been unreadable.
func Reset[S any](ctx context.Context, db *clickhouse.DB, key string, keep func(S) S) error {
	r, err := Load[S](ctx, db, key)
	if r.term == 0 {
		return err
	}
	r.State = keep(r.State)
	return r.saveOverHolder(ctx, db)
}

// Keys returns the keys that begin with a prefix.
func Keys(ctx context.Context, db *clickhouse.DB, prefix string) (keys []string, err error) {
	err = db.QueryRow(ctx, "SELECT arraySort(groupUniqArray(key)) FROM checkpoints WHERE startsWith(key, ?)", prefix).Scan(&keys)
	if clickhouse.Code(err) == clickhouse.CodeUnknownTable {
		return nil, nil
	}
	return keys, err
}
