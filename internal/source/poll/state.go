package poll

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/source"
	"github.com/apdex-stream/apdex-stream/internal/source/cdc"
	"github.com/apdex-stream/apdex-stream/internal/source/feed"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/store/checkpoint"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// State is a checkpoint. It is also one of mssql_cdc's, which asks for a new snapshot of each table and
// lacks Poll once that input has saved it. So either input takes over from the other under any key.
// Its Run is the last stamp.
type State struct {
	cdc.State
	Poll *Place `json:"poll,omitempty"`
}

// Place is how far the register has been stored. Its times of writing have the year offset, and those
// that say when something happened are by the source's clock.
type Place struct {
	// Address and Register say which server and table were last read, and Columns what the pipeline mapped.
	Address  string   `json:"address"`
	Register string   `json:"register"`
	Columns  []string `json:"columns"`
	// Exports is the last answer of Pipeline.Exports.
	Exports int64 `json:"exports,omitempty"`

	// Rows written before Since are never read.
	Since time.Time `json:"since,omitzero"`
	Floor time.Time `json:"floor,omitzero"`
	// Copies are the ranges that have to be sent. The floor stands still while there are any.
	Copies   []Copy    `json:"copies,omitempty"`
	CopiedAt time.Time `json:"copied_at,omitzero"`
	// Whole is set while all rows are being copied. Clean says that no row of them is stored yet.
	Whole    bool   `json:"whole,omitempty"`
	Clean    bool   `json:"clean,omitempty"`
	Rows     uint64 `json:"rows,omitempty"`
	Estimate uint64 `json:"estimate,omitempty"`

	// The pass that began at PassBegan has reached PassFrom. Passed is when the last whole one began.
	// One that began before Wanted does not count as fresh, and is followed by another at once.
	PassFrom  time.Time `json:"pass_from,omitzero"`
	PassBegan time.Time `json:"pass_began,omitzero"`
	Passed    time.Time `json:"passed,omitzero"`
	Wanted    time.Time `json:"wanted,omitzero"`
	// Checked is when the last look at the window and the catalogs began, of those whose findings are stored.
	Checked time.Time `json:"checked,omitzero"`

	// Resync asks for a copy of all rows. Held is set while the register is empty and the store is not.
	Resync     bool `json:"resync,omitempty"`
	HadRows    bool `json:"had_rows,omitempty"`
	Held       bool `json:"held,omitempty"`
	AllowEmpty bool `json:"allow_empty,omitempty"`
}

// position returns that of a read. Its commit is below any LSN of SQL Server, whose first four bytes are
// never zero, so mssql_cdc outranks it within the same epoch.
func position(epoch uint16, stamp uint64) change.Position {
	at := change.Position{Epoch: epoch, Snapshot: true, Run: stamp}
	binary.BigEndian.PutUint64(at.Commit[2:], stamp)
	return at
}

// nextStamp goes by the source's clock, which all processes share, and never back.
func nextStamp(last uint64, now time.Time) uint64 { return max(last+1, uint64(now.UnixMilli())) }

// adopt makes a checkpoint account for what its destination holds. After any other reader, all is read
// anew in a higher epoch. It writes nothing.
func (c Config) adopt(ctx context.Context, db *clickhouse.DB, state *State) error {
	run := state.Run
	inheriting := cdc.Config{DSN: c.DSN, Tables: c.Tables, CheckpointKey: c.CheckpointKey, Destination: c.Destination, Snapshot: true}
	if err := cdc.Inherit(ctx, db, inheriting, &state.State); err != nil {
		return err
	}
	if state.Poll == nil || state.Run != run {
		if state.Epoch == math.MaxUint16 {
			return fmt.Errorf("%w: it has used up its epochs; use a new ClickHouse database", checkpoint.ErrUnreadable)
		}
		stored := len(state.Tables) > 0
		if stored {
			state.Epoch++
		}
		hadRows := slices.ContainsFunc(slices.Collect(maps.Values(state.Tables)), func(t cdc.Table) bool { return t.HadRows })
		state.Poll = &Place{Resync: true, Clean: !stored, HadRows: hadRows}
	}
	state.Anchor, state.Older, state.Newer, state.Tables = mssql.Entry{}, nil, nil, nil
	for _, name := range c.Tables {
		state.Tables = state.Tables.With(feed.TableKey(name), cdc.Table{Resync: true, HadRows: state.Poll.HadRows})
	}
	return nil
}

const acceptAdvice = "`apdex-stream accept-restore` with this pipeline's file: that reads all rows again, and removes the stored ones which the database does not have"

// recognize refuses a copy of the database, such as a test's. One that has been restored in its own
// place is still the source, whatever its identifiers are now.
func (s State) recognize(now mssql.Identity, address string) error {
	known := s.Database
	differs := func(a, b string) bool { return a != "" && b != "" && !strings.EqualFold(a, b) }
	sameGroup := known.Group != "" && known.Group == now.Group
	switch {
	case s.Foreign:
		return feed.Fatalf("%w: ClickHouse holds rows that no checkpoint accounts for, as after reading Kafka. If they came from %s, run %s. "+
			"If not, give this pipeline a domain of its own", cdc.ErrOtherDatabase, now.Name, acceptAdvice)
	case differs(known.Name, now.Name), differs(known.GUID, now.GUID) && !sameGroup && address != s.Poll.Address:
		return feed.Fatalf("%w: that is %s (%s), and this is %s (%s). If this is a copy, correct the connection string, or give the copy a "+
			"domain and a checkpoint_key of its own. If it has replaced the original, run %s", cdc.ErrOtherDatabase, known.Name, known.GUID, now.Name, now.GUID, acceptAdvice)
	}
	return nil
}

// load returns the state that a pipeline would start from.
func (c Config) load(ctx context.Context, db *clickhouse.DB) (checkpoint.Record[State], error) {
	record, err := checkpoint.Load[State](ctx, db, c.CheckpointKey)
	if err == nil {
		err = c.adopt(ctx, db, &record.State)
	}
	return record, err
}

// Resync has the pipeline read all rows again. With accept, from the database as it is now, whichever that is.
func Resync(ctx context.Context, db *clickhouse.DB, c Config, accept, allowEmpty bool) error {
	return checkpoint.Edit(ctx, db, c.CheckpointKey, func(state *State) error {
		if err := c.adopt(ctx, db, state); err != nil {
			return err
		}
		if state.Poll.Clean && state.Poll.Resync {
			return errors.New("the pipeline has not run against this ClickHouse")
		}
		if accept {
			state.Database, state.Foreign = mssql.Identity{}, false
		}
		state.Poll.Resync, state.Poll.AllowEmpty = true, allowEmpty
		return nil
	})
}

// markPolled keeps Debezium's events out. They carry no epoch, so the polled rows would outrank them.
func (c Config) markPolled(ctx context.Context, db *clickhouse.DB) error {
	if c.Destination.Domain == "" {
		return nil
	}
	return source.NoEvents.Raise(ctx, db, c.Destination.Domain, "rows from onec_poll, which Debezium's events could not replace")
}
