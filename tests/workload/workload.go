// Package workload plays a 1C infobase: it writes measurements and catalogs as 1C does, from a
// seed, and remembers what the tables must hold.
//
// It uses none of the product's conversions or formulas, so that its figures are an independent check.
package workload

import (
	"encoding/binary"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/apdex-stream/apdex-stream/tests/standin"
)

// Options shape a workload. The zero value works.
type Options struct {
	Seed uint64
	// Operations is the size of the catalog, 300 by default.
	Operations int
	// NoCapture leaves the tables without CDC until EnableCDC is called.
	NoCapture bool
	// Sink receives every change as Debezium would send it, one transaction at a time.
	Sink func([]Event)
	// Now is the infobase's clock, time.Now by default.
	Now func() time.Time

	// apply writes a transaction to a database that is not a standin.Source.
	apply func([]standin.Change)
}

// Workload is an infobase at work. It is safe for concurrent use.
type Workload struct {
	source  *standin.Source
	options Options

	mu      sync.Mutex
	random  *rand.Rand
	habits  []habit
	version string
	// kept are the rows that CleanUp has deleted.
	kept []Measurement
	state
}

// state is what the tables hold.
type state struct {
	measurements []Measurement
	positions    map[key]int
	operations   []Operation
	// suffix ends the name of the register's table.
	suffix string
	// logRecord and lastCommit give Debezium's events their LSNs.
	logRecord  uint64
	lastCommit string
}

// New creates and captures the tables, and fills the catalog. With no source, changes only go to
// the Sink.
func New(source *standin.Source, options Options) *Workload {
	if options.Operations == 0 {
		options.Operations = 300
	}
	if options.Now == nil {
		options.Now = time.Now
	}
	w := &Workload{source: source, options: options, random: rand.New(rand.NewPCG(options.Seed, 1)), version: "11.5.17.140"}
	w.positions = map[key]int{}
	if source != nil {
		source.Exec(Schema)
	}
	var changes []standin.Change
	for range options.Operations {
		changes = append(changes, w.inventOperation())
	}
	w.commit(changes...)
	if source != nil && !options.NoCapture {
		w.EnableCDC()
	}
	return w
}

// EnableCDC captures the four tables.
func (w *Workload) EnableCDC() {
	w.source.EnableCDC(MeasurementsTable, OperationsTable, ProfilesTable, ProfileLinesTable)
}

func (w *Workload) commit(changes ...standin.Change) {
	if len(changes) == 0 {
		return
	}
	w.lastCommit = lsn(w.logRecord + uint64(len(changes)) + 1)
	if w.source != nil {
		// Events carry the source's own LSN where it is known, so that they can be mixed with reads of it.
		if commit := w.source.Apply(changes...); !commit.IsZero() {
			w.lastCommit = commit.String()
		}
	}
	if w.options.apply != nil {
		w.options.apply(changes)
	}
	if w.options.Sink != nil {
		w.options.Sink(w.events(changes))
	}
}

// Record writes measurements in one transaction. Like 1C, it replaces a row that has the same key.
func (w *Workload) Record(measurements ...Measurement) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.record(measurements...)
}

func (w *Workload) record(measurements ...Measurement) {
	var changes []standin.Change
	for _, m := range measurements {
		m.StartedAt, m.RecordedAt = m.StartedAt.UTC().Truncate(time.Millisecond), m.RecordedAt.UTC().Truncate(time.Second)
		if at, taken := w.positions[m.key()]; taken {
			changes = append(changes, w.remove(at))
		}
		changes = append(changes, w.add(m))
	}
	w.commit(changes...)
}

func (w *Workload) add(m Measurement) standin.Change {
	w.positions[m.key()], w.measurements = len(w.measurements), append(w.measurements, m)
	return standin.Change{Shape: w.register(), After: m.Row()}
}

func (w *Workload) remove(at int) standin.Change {
	gone, last := w.measurements[at], len(w.measurements)-1
	w.measurements[at], w.positions[w.measurements[last].key()] = w.measurements[last], at
	w.measurements = w.measurements[:last]
	delete(w.positions, gone.key())
	return standin.Change{Shape: w.register(), Before: gone.Row()}
}

func (w *Workload) register() *standin.Shape {
	shape := *measurementShape
	shape.Table += w.suffix
	return &shape
}

// Delete removes the chosen measurements in one transaction, and returns how many there were.
func (w *Workload) Delete(chosen func(Measurement) bool) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.delete(chosen)
}

func (w *Workload) delete(chosen func(Measurement) bool) int {
	var changes []standin.Change
	for at := len(w.measurements) - 1; at >= 0; at-- {
		if chosen(w.measurements[at]) {
			changes = append(changes, w.remove(at))
		}
	}
	w.commit(changes...)
	return len(changes)
}

// NightlyDelete is 1C's clean-up: it removes what was written before a time, an hour of writes in
// each transaction.
func (w *Workload) NightlyDelete(before time.Time) (deleted int) {
	hours := map[int64]bool{}
	for _, m := range w.Measurements() {
		hours[m.key().hour] = hours[m.key().hour] || m.RecordedAt.Before(before)
	}
	for _, hour := range slices.Sorted(maps.Keys(hours)) {
		if hours[hour] {
			deleted += w.Delete(func(m Measurement) bool { return m.key().hour == hour && m.RecordedAt.Before(before) })
		}
	}
	return deleted
}

// CleanUp is NightlyDelete for a copy that keeps history: Compare goes on expecting the deleted rows.
func (w *Workload) CleanUp(before time.Time) int {
	old := slices.DeleteFunc(w.Measurements(), func(m Measurement) bool { return !m.RecordedAt.Before(before) })
	w.mu.Lock()
	w.kept = append(w.kept, old...)
	w.mu.Unlock()
	return w.NightlyDelete(before)
}

// SaveOperation edits the catalog's item with that ID, or adds it.
func (w *Workload) SaveOperation(o Operation) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.commit(w.saveOperation(o))
}

func (w *Workload) saveOperation(o Operation) standin.Change {
	change := standin.Change{Shape: operationShape, After: o.row()}
	if at := slices.IndexFunc(w.operations, func(known Operation) bool { return known.ID == o.ID }); at >= 0 {
		change.Before, w.operations[at] = w.operations[at].row(), o
	} else {
		w.operations = append(w.operations, o)
	}
	return change
}

// AddProfile adds an item to the catalog ПрофилиКлючевыхОпераций.
func (w *Workload) AddProfile(name string, lines ...ProfileLine) {
	w.mu.Lock()
	defer w.mu.Unlock()
	id := ref(w.newID())
	changes := []standin.Change{{Shape: profileShape, After: []any{id, flag(false), ref(uuid.Nil), "000000001", name}}}
	for i, line := range lines {
		changes = append(changes, standin.Change{Shape: lineShape, After: []any{
			id, binary.BigEndian.AppendUint32(nil, uint32(i+1)), number(int64(i+1), 0),
			ref(line.Operation), number(line.TargetMS/100, 1), number(line.Priority, 0),
		}})
	}
	w.commit(changes...)
}

// MoveToX1 moves the register to its X1 twin, as an extension does, and writes there from then on.
// It returns the new table's name.
func (w *Workload) MoveToX1() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.source.Control().MoveToX1(MeasurementsTable)
	w.suffix = "X1"
	return w.register().Table
}

// Register returns the name of the table that holds the measurements now.
func (w *Workload) Register() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.register().Table
}

// Backup is the infobase at one moment.
type Backup struct {
	state    state
	database *standin.Backup
}

// Backup backs up the source, and the workload's own memory of it.
func (w *Workload) Backup() Backup {
	w.mu.Lock()
	defer w.mu.Unlock()
	b := Backup{state: w.clone()}
	if w.source != nil {
		b.database = w.source.Control().Backup()
	}
	return b
}

// Restore takes both back.
func (w *Workload) Restore(b Backup) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.state = b.state.clone()
	if w.source != nil {
		w.source.Control().Restore(b.database)
	}
}

func (s state) clone() state {
	s.measurements, s.positions, s.operations = slices.Clone(s.measurements), maps.Clone(s.positions), slices.Clone(s.operations)
	return s
}
