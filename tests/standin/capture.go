package standin

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/tests/standin/sqlval"
)

// The values of __$operation.
const (
	opDelete = iota + 1
	opInsert
	opBefore
	opAfter
)

// serviceColumns is the number of columns in front of the captured ones.
const serviceColumns = 5

var timeMapping = objectName{schema: "cdc", object: "lsn_time_mapping"}

// logEntry is a committed transaction, or with no writes a dummy entry.
type logEntry struct {
	commit       change.LSN
	began, ended time.Time
	writes       []write
}

// instance is a capture instance. Its slices are never edited.
type instance struct {
	// id is the change table's, and source the captured table's.
	id, source        int
	name, role, index string
	created           time.Time
	start             change.LSN
	captured          []column
	key               []column
}

type ddlEvent struct {
	source, changeTable int
	command             string
	lsn                 change.LSN
	at                  time.Time
}

// captureJob is the Agent's job that moves changes from the log to the change tables.
type captureJob struct {
	// lagging means that it runs but gets nowhere, and stopped that it does not run.
	lagging, stopped bool
	// broken means that it ends as soon as it starts. noCapture and noCleanup mean that a job is missing.
	broken, noCapture, noCleanup bool
	// scanning means that the scan which began at lastScan has not ended.
	scanning bool
	lastScan time.Time
	errors   []captureError
	// retention is in minutes, and polling in seconds.
	retention, polling int64
}

type captureError struct {
	number int
	at     time.Time
}

func newCaptureJob() captureJob { return captureJob{retention: 4320, polling: 5} }

func (db *Database) appendLog(entry logEntry) {
	if len(db.instances) > 0 {
		db.uncaptured = append(db.uncaptured, entry)
		db.catchUp()
	}
}

func (db *Database) appendDummy() change.LSN {
	entry := logEntry{commit: db.nextLSN(), began: db.Server.now(), ended: db.Server.now()}
	db.appendLog(entry)
	return entry.commit
}

func (db *Database) catchUp() {
	if !db.job.lagging && !db.job.stopped {
		db.capture(len(db.uncaptured))
	}
}

// capture moves up to n transactions to the change tables, all at one moment.
func (db *Database) capture(n int) {
	n = min(n, len(db.uncaptured))
	for _, entry := range db.uncaptured[:n] {
		command := 0
		for _, w := range entry.writes {
			if w.untracked || w.old != nil && w.fresh != nil && slices.Equal(w.old.values, w.fresh.values) {
				continue
			}
			instances := slices.DeleteFunc(db.instancesOf(w.table.id), func(in instance) bool { return in.start.Compare(entry.commit) > 0 })
			command += min(1, len(instances))
			for _, in := range instances {
				db.captureWrite(in, entry.commit, command, w)
			}
		}
		if command > 0 || entry.writes == nil {
			mapping := db.mustTable(timeMapping)
			mapping.replace(nil, mapping.record(mappingRow(mapping, entry)))
		}
	}
	db.uncaptured = db.uncaptured[n:]
}

func mappingRow(mapping *table, entry logEntry) []value {
	id, first := []byte{0}, change.LSN{}
	if entry.writes != nil {
		id, first = append([]byte{0, 0}, entry.commit[6:]...), entry.writes[0].seq
		binary.BigEndian.PutUint16(id, uint16(binary.BigEndian.Uint32(entry.commit[:])))
	}
	return typed(mapping.resultColumns(), [][]any{{entry.commit[:], entry.began, entry.ended, id, first[:]}})[0]
}

func (db *Database) captureWrite(in instance, commit change.LSN, command int, w write) {
	changes := db.tableByID(in.id)
	old, fresh := in.image(changes, w, w.old), in.image(changes, w, w.fresh)
	mask := make([]byte, (len(in.captured)+7)/8)
	for i := range in.captured {
		changed := old == nil || fresh == nil || old[i] != fresh[i]
		if changed {
			mask[len(mask)-1-i/8] |= 1 << (i % 8)
		}
		// The log does not hold the old value of a legacy LOB, nor of a max column left alone.
		if typ := changes.columns[serviceColumns+i].Type; old != nil && (typ.IsLegacyLOB() || typ.Length == sqlval.Max && !changed) {
			old[i] = value{}
		}
	}
	add := func(op int64, image []value) {
		row := changeRow(commit, w.seq, op, sqlval.FromBytes(mask), image, command)
		changes.replace(nil, changes.record(row[:len(changes.columns)]))
	}
	switch {
	case fresh == nil:
		add(opDelete, old)
	case old == nil:
		add(opInsert, fresh)
	case slices.Max(mask) > 0:
		add(opBefore, old)
		add(opAfter, fresh)
	}
}

func changeRow(commit, seq change.LSN, op int64, mask value, image []value, command int) []value {
	return slices.Concat([]value{lsnValue(commit), {}, lsnValue(seq), sqlval.FromInt(op), mask}, image, []value{sqlval.FromInt(int64(command))})
}

// image returns the captured columns of a row. Computed and dropped ones are NULL.
func (in instance) image(changes *table, w write, r *record) []value {
	if r == nil {
		return nil
	}
	image := make([]value, len(in.captured))
	for i, c := range in.captured {
		at := slices.IndexFunc(w.columns, func(source column) bool { return source.id == c.id })
		if at < 0 || c.computed != nil {
			continue
		}
		image[i] = r.values[at]
		if from, to := w.columns[at].Type, changes.columns[serviceColumns+i].Type; from != to {
			image[i] = sqlval.Convert(image[i], from, to, 0)
		}
	}
	return image
}

func (db *Database) instancesOf(source int) (found []instance) {
	for _, in := range db.instances {
		if in.source == source {
			found = append(found, in)
		}
	}
	return found
}

func (db *Database) instanceNamed(name string) (instance, bool) {
	for _, in := range db.instances {
		if fold(in.name) == fold(name) {
			return in, true
		}
	}
	return instance{}, false
}

func (db *Database) dropInstance(in instance) {
	db.instances = slices.DeleteFunc(db.instances, func(other instance) bool { return other.id == in.id })
	db.ddlHistory = slices.DeleteFunc(db.ddlHistory, func(e ddlEvent) bool { return e.changeTable == in.id })
	db.dropTable(db.tableByID(in.id))
	if len(db.instances) == 0 {
		db.forgetJobs()
	}
}

// maxLSN is how far capture has got, or zero before its first scan.
func (db *Database) maxLSN() (lsn change.LSN) {
	db.mustTable(timeMapping).committed().scan(before(), after(), true, func(r *record) bool {
		lsn = asLSN(r.values[0])
		return false
	})
	return lsn
}

// cleanUp raises the low end of the chosen instances, then deletes what lies below it.
func (db *Database) cleanUp(low change.LSN, chosen func(instance) bool) {
	trim := func(t *table, below change.LSN) {
		t.committed().scan(before(), before(lsnValue(below)), false, func(r *record) bool {
			t.replace(r, nil)
			return true
		})
	}
	lowest := low
	for i, in := range db.instances {
		if chosen(in) && in.start.Compare(low) < 0 {
			db.instances[i].start = low
			trim(db.tableByID(in.id), low)
		}
		if start := db.instances[i].start; start.Compare(lowest) < 0 {
			lowest = start
		}
	}
	trim(db.mustTable(timeMapping), lowest)
}
