package timeline

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/source/debezium"
	"github.com/apdex-stream/apdex-stream/internal/source/kafka"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/coredb"
	"github.com/apdex-stream/apdex-stream/internal/store/doubt"
)

// The kinds of loss, which are those of their doubts.
const (
	kindGap        = "gap"
	kindUnreadable = "unreadable"
	kindTooLarge   = "too_large"
	kindTruncate   = "truncate"
	kindRestore    = "restore"
	kindResync     = "resync"
	// kindSnapshot is a snapshot that nobody asked for. The connector takes one when it has lost its
	// place, but also when it is signalled to read some rows only, and the events do not say which.
	kindSnapshot = "snapshot"
)

const (
	healAdvice    = "have the connector take a new snapshot, or run `apdex-stream verify --repair --source DSN`"
	confirmAdvice = "run `apdex-stream resync --last-snapshot` to remove the rest, unless the snapshot was limited to some rows"
)

// loss is changes that the topics will never bring. Its JSON is stored.
type loss struct {
	Kind  string `json:"kind"`
	Cause string `json:"cause"`
	// Cut is where they are missing. With none, they are missing from all topics.
	Cut *cut `json:"cut,omitempty"`
	// Noticed is a line that they precede.
	Noticed Line `json:"noticed"`
	// Era is the first epoch whose snapshots can make up for them.
	Era uint16 `json:"era"`
	// From is the position of a kindSnapshot, and Whole the operator's word that it had all rows.
	From  change.LSN `json:"from,omitzero"`
	Whole bool       `json:"whole,omitempty"`
	// AllowEmpty takes a table that has no row in a snapshot for an empty one.
	AllowEmpty bool `json:"allow_empty,omitempty"`
}

// cut is the first offset after a loss.
type cut struct {
	kafka.Partition
	Offset int64
}

func (s Scope) losses() coredb.Notes[loss] { return coredb.Notes[loss]{Domain: s.Domain, Kind: "loss"} }

func (l loss) raise(ctx context.Context, db *clickhouse.DB, domain string) error {
	d := doubt.Doubt{Domain: domain, Kind: l.Kind, Cause: l.Cause, Fix: healAdvice}
	if l.Kind == kindSnapshot {
		d.Fix = "this passes if the snapshot has every stored row; if not, " + confirmAdvice
	}
	return doubt.Raise(ctx, db, d)
}

// lose records a loss in place of an earlier one of its kind and partition, and puts the domain in doubt.
func (f Feed) lose(ctx context.Context, h History, l loss) error {
	l.Era = h.era()
	if l.Noticed == nil {
		now, _, err := f.Source.Offsets(ctx)
		if err != nil {
			return err
		}
		l.Noticed = ends(now)
	}
	name := l.Kind
	if l.Cut != nil {
		name += " " + l.Cut.String()
	}
	return f.Store(ctx, func(ctx context.Context, db *clickhouse.DB) error {
		// Before, since a loss with no doubt counts as mended; and after, in case a healer has cleared it.
		if err := l.raise(ctx, db, f.Domain); err != nil {
			return err
		}
		return errors.Join(f.losses().Put(ctx, db, map[string]loss{name: l}), l.raise(ctx, db, f.Domain))
	})
}

// open returns the losses that stand. It removes those whose doubts a check against the source has cleared.
func (f Feed) open(ctx context.Context) (losses map[string]loss, err error) {
	err = f.Store(ctx, func(ctx context.Context, db *clickhouse.DB) (err error) {
		losses, err = f.losses().All(ctx, db)
		if err != nil || len(losses) == 0 {
			return err
		}
		doubts, err := doubt.List(ctx, db)
		if err != nil {
			return err
		}
		var mended []string
		for name, l := range losses {
			if !slices.ContainsFunc(doubts, func(d doubt.Doubt) bool { return d.Domain == f.Domain && d.Kind == l.Kind }) {
				mended = append(mended, name)
				delete(losses, name)
			}
		}
		return f.losses().Remove(ctx, db, mended...)
	})
	return losses, err
}

// close clears the doubts first: were it cut short, open would finish it.
func (f Feed) close(ctx context.Context, healed map[string]loss) error {
	var kinds []string
	for _, l := range healed {
		kinds = append(kinds, l.Kind)
	}
	return f.Store(ctx, func(ctx context.Context, db *clickhouse.DB) error {
		if err := doubt.Clear(ctx, db, f.Domain, kinds...); err != nil {
			return err
		}
		now, err := f.losses().All(ctx, db)
		if err != nil {
			return err
		}
		gone := maps.Clone(healed)
		for name, l := range now {
			if !same(l, healed[name]) {
				delete(gone, name)
				err = errors.Join(err, l.raise(ctx, db, f.Domain))
			}
		}
		return errors.Join(err, f.losses().Remove(ctx, db, slices.Collect(maps.Keys(gone))...))
	})
}

// Resync has the connector's next whole snapshot remove the stored rows that it lacks.
func (f Feed) Resync(ctx context.Context, allowEmpty bool) error {
	h, err := f.History(ctx)
	if err != nil {
		return err
	}
	return f.lose(ctx, h, loss{Kind: kindResync, Cause: "a resync waits for a snapshot", AllowEmpty: allowEmpty})
}

// Confirm has the snapshots that the connector took unasked remove the stored rows that they lack.
func (f Feed) Confirm(ctx context.Context) error {
	losses, err := f.open(ctx)
	if err != nil {
		return err
	}
	confirmed := map[string]loss{}
	for name, l := range losses {
		l.Whole = true
		if l.Kind == kindSnapshot {
			confirmed[name] = l
		}
	}
	if len(confirmed) == 0 {
		return errors.New("no snapshot is waiting to be confirmed: run this without --last-snapshot, and have the connector take one")
	}
	return f.Store(ctx, func(ctx context.Context, db *clickhouse.DB) error { return f.losses().Put(ctx, db, confirmed) })
}

// floor is the snapshot that last healed a table. Its JSON is stored.
type floor struct {
	Epoch uint16 `json:"epoch"`
	// Commit is zero on PostgreSQL, where the snapshot begins its epoch.
	Commit change.LSN `json:"commit"`
}

// Floors tell the events that a healing snapshot has superseded. A sweep leaves a delete only for the
// rows that it finds. An older insert that was never stored, being a dead letter or filtered out, has
// none, and a replay would bring in a row that the source has lost.
type Floors struct {
	scope   Scope
	byTable map[string]floor
	// highest spares the look-up of nearly every event.
	highest floor
}

func (s Scope) floors() coredb.Notes[floor] {
	return coredb.Notes[floor]{Domain: s.Domain, Kind: "floor"}
}

// Floors returns the domain's.
func (f Feed) Floors(ctx context.Context) (Floors, error) {
	byTable, err := all(ctx, f, f.floors())
	floors := Floors{scope: f.Scope, byTable: byTable}
	for _, table := range byTable {
		if floors.highest.below(table) {
			floors.highest = table
		}
	}
	return floors, err
}

func floorAt(p change.Position) floor { return floor{p.Epoch, p.Commit} }

func (f floor) below(other floor) bool {
	return f.Epoch < other.Epoch || f.Epoch == other.Epoch && f.Commit.Compare(other.Commit) < 0
}

// Supersede reports whether a stamped event is older than its table's floor.
func (f Floors) Supersede(e *debezium.Event) bool {
	at := floorAt(e.Position)
	return e.Op != 0 && !e.OwnEpoch && at.below(f.highest) && at.below(f.byTable[f.scope.Table(e.Table)])
}

func (f Feed) raiseFloor(ctx context.Context, table string, snapshot change.Position) error {
	return f.Store(ctx, func(ctx context.Context, db *clickhouse.DB) error {
		return f.floors().Put(ctx, db, map[string]floor{table: floorAt(snapshot)})
	})
}
