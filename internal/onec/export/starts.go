package export

import (
	"errors"
	"hash/maphash"
	"strconv"

	"github.com/google/uuid"

	"github.com/apdex-stream/apdex-stream/internal/onec"
)

// The schema types a start as a 32-bit float, which has a value only for every 70 minutes. A tool that
// obeys it leaves starts that are wrong, and no longer tell measurements apart.

const (
	// trial is the number of measurements by which a file is judged. None is stored before that.
	trial = 100
	// mostRemembered bounds the memory of one operation's coarse starts.
	mostRemembered = 500_000
)

var (
	errRounded = errors.New("its start times (tUtc) have lost their last digits, as a 32-bit float loses them, so different measurements " +
		"would count as one: take the file as 1C wrote it, with starts of 14 digits")
	errIndistinct = errors.New("this measurement and an earlier one have the same start, session, time of writing and duration, so they " +
		"would count as one: the file's start times (tUtc) have lost digits")
)

type rowKey struct {
	operation                          uuid.UUID
	start, session, recorded, duration int64
}

// startWatch looks at the starts of one file.
type startWatch struct {
	rows, distinct int
	last           int64
	// precise is set by a start that no float could have given, and proven by one that only a float could.
	precise, proven bool
	// seen has, by key, a hash of the other values of each measurement whose start is coarse.
	seen map[uint64]uint64
}

var seed = maphash.MakeSeed()

func (w *startWatch) reset() { *w = startWatch{} }

func (w *startWatch) observe(m *measurement, parent *element) error {
	if m.start == 0 { // 1C's empty start.
		return nil
	}
	exact := int64(float32(m.start)) == m.start
	suspect := !m.dated && (exact || m.start%100_000 == 0 && (m.scientific || printsAsFloat(m.start)))
	if m.start != w.last {
		w.distinct++
	}
	w.rows, w.last, w.precise = w.rows+1, m.start, w.precise || !suspect
	// A round start may be a true one, but not many in a row, and not one that follows its own writing.
	afterWriting := m.start > onec.StartValue(m.recorded)+60_000
	w.proven = w.proven || exact || w.distinct > 2 || afterWriting || m.scientific && (w.rows > 1 || printsAsFloat(m.start))
	if w.rows == trial && w.verdict() != nil {
		return errRounded
	}
	if !suspect && m.start%1000 != 0 {
		return nil
	}
	if w.seen == nil || len(w.seen) == mostRemembered {
		w.seen = map[uint64]uint64{}
	}
	key := maphash.Comparable(seed, rowKey{parent.id, m.start, m.session, m.recorded.Unix(), m.durationMS})
	rest := maphash.Comparable(seed, struct {
		user, comment uint64
		weight        int64
		failed        bool
	}{maphash.Bytes(seed, m.user), maphash.Bytes(seed, m.comment), m.weight, m.failed})
	if earlier, twice := w.seen[key]; twice && (suspect || earlier != rest) {
		return errIndistinct
	}
	w.seen[key] = rest
	return nil
}

func (w *startWatch) verdict() error {
	if w.proven && !w.precise {
		return errRounded
	}
	return nil
}

// printsAsFloat reports whether a number is what some 32-bit float gives with seven to nine digits.
func printsAsFloat(n int64) bool {
	for places := 6; places <= 8; places++ {
		printed, _ := strconv.ParseFloat(strconv.FormatFloat(float64(float32(n)), 'e', places, 64), 64)
		if int64(printed) == n {
			return true
		}
	}
	return false
}
