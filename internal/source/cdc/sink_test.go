package cdc_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/source/feed"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
)

type image struct {
	ID    int     `json:"id"`
	V     string  `json:"v"`
	Extra *string `json:"extra"`
}

type event struct {
	Before, After *image
	Op            string
	Source        struct {
		Table   string
		Time    int64       `json:"ts_ms"`
		Commit  change.LSN  `json:"commit_lsn"`
		Seq     *change.LSN `json:"change_lsn"`
		Command uint32      `json:"command_id"`
		Serial  uint32      `json:"event_serial_no"`
		Epoch   uint16
		Run     uint64
	}
}

// String is the event in short, such as "u 1:a 1:b".
func (e event) String() string {
	text := e.Op
	for _, row := range []*image{e.Before, e.After} {
		if row != nil {
			text += fmt.Sprintf(" %d:%s", row.ID, row.V)
		}
	}
	return text
}

// sink is the plainest pipeline there can be: of each row it keeps the change with the highest version.
type sink struct {
	mu     sync.Mutex
	events []event
	newest map[int]logged
	mapped []string
	// replica is the output's server, and sweepErr what Sweep returns.
	replica  string
	sweepErr error
}

type logged struct {
	version change.Version
	row     *image
}

func newSink() *sink { return &sink{newest: map[int]logged{}} }

func (s *sink) with(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *sink) take(batch *feed.Batch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, raw := range batch.Events {
		var e event
		if err := json.Unmarshal(raw, &e); err != nil {
			panic(fmt.Sprintf("%v in %s", err, raw))
		}
		s.events = append(s.events, e)
		at := change.Position{Epoch: e.Source.Epoch, Commit: e.Source.Commit, Command: e.Source.Command, Serial: e.Source.Serial, Snapshot: e.Op == "r", Run: e.Source.Run}
		if e.Source.Seq != nil {
			at.Seq = *e.Source.Seq
		}
		if e.Before != nil && at.Version(-1) >= s.newest[e.Before.ID].version {
			s.newest[e.Before.ID] = logged{at.Version(-1), nil}
		}
		if e.After != nil && at.Version(1) >= s.newest[e.After.ID].version {
			s.newest[e.After.ID] = logged{at.Version(1), e.After}
		}
	}
}

func (s *sink) rows() map[int]string {
	rows := map[int]string{}
	s.with(func() {
		for id, l := range s.newest {
			if l.row != nil {
				rows[id] = l.row.V
			}
		}
	})
	return rows
}

// story returns the events so far in short.
func (s *sink) story() (story []string) {
	for _, e := range s.all() {
		story = append(story, e.String())
	}
	return story
}

func (s *sink) all() (events []event) {
	s.with(func() { events = slices.Clone(s.events) })
	return events
}

func (s *sink) count(op string) int {
	return len(slices.DeleteFunc(s.all(), func(e event) bool { return e.Op != op }))
}

func (s *sink) Columns(mssql.Name) (columns []string) {
	s.with(func() { columns = s.mapped })
	return columns
}

func (s *sink) Replica() (replica string) {
	s.with(func() { replica = s.replica })
	return replica
}

func (s *sink) Sweep(_ context.Context, _ mssql.Name, at change.Position, _ time.Time) (removed uint64, err error) {
	s.with(func() {
		if err = s.sweepErr; err != nil {
			return
		}
		for id, l := range maps.Clone(s.newest) {
			if l.row != nil && l.version < at.Version(-1) {
				s.newest[id] = logged{at.Version(-1), nil}
				removed++
			}
		}
	})
	return removed, err
}
