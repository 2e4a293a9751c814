package timeline

import (
	"context"
	"slices"

	"github.com/apdex-stream/apdex-stream/internal/source/debezium"
	"github.com/apdex-stream/apdex-stream/internal/source/kafka"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/coredb"
)

// seen is what has been read of one partition. Its JSON is stored.
type seen struct {
	// Waters are of the given Era. They hold whatever the offsets, and outlive the topic itself.
	Era    uint16 `json:"era"`
	Waters waters `json:"waters,omitempty"`
	// OwnEpoch is the highest that an event has carried, or nil.
	OwnEpoch *uint16 `json:"own_epoch,omitempty"`

	// The losses below the offset Reported, in the topic with TopicID, have been recorded.
	TopicID  string `json:"topic_id,omitempty"`
	Reported int64  `json:"reported,omitempty"`
	// Readable is set once the partition has given a change event.
	Readable   bool `json:"readable,omitempty"`
	PostgreSQL bool `json:"postgresql,omitempty"`
}

type water struct {
	Place debezium.Place `json:"place"`
	debezium.HighWater
}

type waters []water

func (all *waters) of(place debezium.Place) *debezium.HighWater {
	i := slices.IndexFunc(*all, func(w water) bool { return w.Place == place })
	if i < 0 {
		i, *all = len(*all), append(*all, water{Place: place})
	}
	return &(*all)[i].HighWater
}

func (s Scope) partitions() coredb.Notes[*seen] {
	return coredb.Notes[*seen]{Domain: s.Domain, Kind: "partition"}
}

// watch looks for a restore within the latest era.
type watch struct {
	era        uint16
	partitions map[string]*seen
	// overall is of all partitions. A restore shows against it in one that has had no event yet.
	overall waters
}

func (f Feed) watch(ctx context.Context, h History) (*watch, error) {
	partitions, err := all(ctx, f, f.partitions())
	w := &watch{era: h.era(), partitions: partitions}
	for _, s := range partitions {
		if s.Era != w.era {
			s.Era, s.Waters = w.era, nil
		}
		w.merge(s)
	}
	return w, err
}

func (w *watch) of(p kafka.Partition) *seen {
	name := p.String()
	if w.partitions[name] == nil {
		w.partitions[name] = &seen{Era: w.era}
	}
	return w.partitions[name]
}

// check returns nil, and takes note of the event, unless it shows a restore.
func (w *watch) check(s *seen, e *debezium.Event) *debezium.Rewind {
	if e.Position.Epoch < w.era {
		return nil
	}
	own, overall := s.Waters.of(e.Place), w.overall.of(e.Place)
	// The task that has made a slot gives all its snapshots that slot's first LSN.
	if e.PostgreSQL && e.Position.Snapshot && (e.Reached == own.Snapshot.Reached || e.Reached == overall.Snapshot.Reached) {
		return nil
	}
	if rewind := own.Check(e, true); rewind != nil {
		return rewind
	}
	if rewind := overall.Check(e, false); rewind != nil {
		return rewind
	}
	own.Observe(e)
	return nil
}

// atTop reports whether no event that carries on from this one can be below its partition's high water.
func (w *watch) atTop(s *seen, e *debezium.Event) bool {
	own := s.Waters.of(e.Place)
	return e.OwnEpoch || e.Reached.Compare(own.Snapshot.Reached) >= 0 && (e.Position.Snapshot || e.Progress.Compare(own.Change.Progress) >= 0)
}

// repeats reports whether an event begins a snapshot that comes after other events of its database.
func (w *watch) repeats(s *seen, e *debezium.Event) bool {
	if e.Mark != debezium.First || e.OwnEpoch || e.Position.Epoch < w.era {
		return false
	}
	earlier := func(p debezium.Peak) bool { return !p.Reached.IsZero() && p.Reached.Compare(e.Reached) <= 0 }
	return slices.ContainsFunc([]*debezium.HighWater{s.Waters.of(e.Place), w.overall.of(e.Place)}, func(water *debezium.HighWater) bool {
		return water.Snapshot.Reached != e.Reached && (earlier(water.Change) || earlier(water.Snapshot))
	})
}

// merge is called after each run of a partition's events.
func (w *watch) merge(s *seen) {
	for _, own := range s.Waters {
		w.overall.of(own.Place).Merge(own.HighWater)
	}
}

// PostgreSQLPlaces returns the PostgreSQL databases that a domain has read, each of which has a
// replication slot. known is false if it is not known what the domain has read.
func PostgreSQLPlaces(ctx context.Context, db *clickhouse.DB, domain string) (places []debezium.Place, known bool, _ error) {
	partitions, err := Scope{debezium.Scope{Domain: domain}}.partitions().All(ctx, db)
	for _, s := range partitions {
		for _, w := range s.Waters {
			place := debezium.Place{Connector: w.Place.Connector, Database: w.Place.Database}
			known = true
			if s.PostgreSQL && !slices.Contains(places, place) {
				places = append(places, place)
			}
		}
	}
	return places, known, err
}
