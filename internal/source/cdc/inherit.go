package cdc

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/source/feed"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/collapse"
)

// A checkpoint describes the stored rows only while its pipeline is the last to have written them. A
// new key, a retired one, an old one taken up again and one whose file now names another domain all
// meet rows that they know nothing of. Such a checkpoint takes over from the last reader its database,
// so that Recognize stops any other, and the highest epoch, so that what it reads is not outranked.
// Its snapshot then ends in a sweep.

// Inherit makes a checkpoint account for what its destination already holds. It writes nothing.
func Inherit(ctx context.Context, db *clickhouse.DB, c Config, state *State) error {
	d := c.Destination
	target := d.Target()
	if target == "" {
		return nil
	}
	readers, err := readersOf(ctx, db, lastReader{Target: target, Domain: d.Domain, Pipeline: d.Pipeline, Key: c.CheckpointKey})
	if err != nil {
		return err
	}
	current := len(state.Tables) > 0 && (state.Target == "" || state.Target == target)
	if d.Shared {
		if current {
			state.Target = target
			return nil
		}
		maps.DeleteFunc(readers, func(_ string, p Progress) bool { return !c.reads(p) })
	}
	if current {
		readers[c.CheckpointKey] = state.Progress
	}
	last, found := readers[c.CheckpointKey]
	epoch := state.Epoch
	for _, key := range slices.Sorted(maps.Keys(readers)) {
		if other := readers[key]; !found || other.Run > last.Run {
			last, found, current = other, true, false
		}
		epoch = max(epoch, readers[key].Epoch)
	}
	// Before checkpoints named their target, a change of key left vanished rows behind.
	current = current && (state.Target != "" || len(readers) == 1)
	if d.Shared && !found {
		*state = State{Target: target, Progress: Progress{Epoch: epoch, Run: state.Run}}
		return nil
	}

	held, unaccounted := map[string]collapse.Contents{}, false
	for key, name := range d.Stored {
		contents, err := contentsOf(ctx, db, name, d.Domain, epoch)
		if err != nil {
			return err
		}
		epoch = contents.Epoch
		if contents.Streamed || contents.Rows && (found || contents.Exported || !contents.Imported) {
			held[key] = contents
			// An export names no database, and its rows give way to any.
			unaccounted = unaccounted || contents.Streamed || !contents.Exported
		}
	}
	if current && epoch == state.Epoch {
		state.Target = target
		relist(state, c.Tables, held)
		return nil
	}

	next := Progress{Epoch: epoch, Run: max(state.Run, last.Run) + 1}
	if len(held) > 0 {
		next.Database, next.Anchor, next.Foreign = last.Database, last.Anchor, last.Foreign || !found && unaccounted
	}
	for key, contents := range held {
		table, read := last.Tables[key]
		// A pipeline that is told to take no snapshot goes on from its predecessor's place.
		if c.Snapshot || !read || epoch != last.Epoch {
			table = Table{Resync: true, HadRows: contents.Rows, AllowEmpty: table.AllowEmpty}
		}
		next.Tables = next.Tables.With(key, table)
	}
	*state = State{Target: target, Progress: next}
	return nil
}

// reads reports whether a checkpoint is of one of the tables, in a database of the same name.
func (c Config) reads(p Progress) bool {
	connection, err := mssql.ParseDSN(c.DSN)
	return err == nil && strings.EqualFold(connection.Database, p.Database.Name) && slices.ContainsFunc(c.Tables, func(name mssql.Name) bool {
		_, read := p.Tables[feed.TableKey(name)]
		return read
	})
}

func contentsOf(ctx context.Context, db *clickhouse.DB, name, domain string, epoch uint16) (collapse.Contents, error) {
	table, err := collapse.Inspect(ctx, db, name)
	if errors.Is(err, collapse.ErrUnsuitable) { // The output creates it, or says what is wrong with it.
		return collapse.Contents{Epoch: epoch}, nil
	}
	if err != nil {
		return collapse.Contents{}, err
	}
	return table.Contents(ctx, domain, epoch)
}

// relist follows an edit of `tables`. A table that is listed under a new name may have rows stored
// under the old one, whose place would be out of date if it were listed again.
func relist(state *State, listed []mssql.Name, held map[string]collapse.Contents) {
	before := state.Tables
	kept := Tables{}
	for _, name := range listed {
		key := feed.TableKey(name)
		if table, known := before[key]; known {
			kept[key] = table
		} else if contents, ok := held[key]; ok {
			kept[key] = Table{Resync: true, HadRows: contents.Rows}
		}
	}
	unlisted := func(key string, _ Table) bool {
		_, ok := kept[key]
		return !ok
	}
	state.Tables, state.Older, state.Newer = kept, maps.Clone(state.Older), maps.Clone(state.Newer)
	maps.DeleteFunc(state.Older, unlisted)
	maps.DeleteFunc(state.Newer, unlisted)
}
