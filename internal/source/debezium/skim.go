package debezium

import "bytes"

// Skimmer tells, with no parsing, that a message carries on from the one before: it is a change, or a
// snapshot's middle row, as that was; its LSN and its time are no lower; and it is at most 10 s later.
// Nearly all of a partition's messages do. A watch then needs to locate only the ends of such a run,
// where locating each would cost a tenth of the pipeline's time.
//
// It looks for each value at its distance from the end of the message that it has learnt from. Any other
// layout does not match, which is always safe.
type Skimmer struct {
	learnt                bool
	op, time, order, mark probe
	last                  []byte
	snapshot              bool
}

// probe is a member's name, the size of its value, and how far from the message's end that begins.
type probe struct {
	name           string
	size, distance int
}

// Forget has no message match until the next Learn.
func (s *Skimmer) Forget() { s.learnt, s.last = false, nil }

// Learn takes a message, and the event that Locate made of it.
func (s *Skimmer) Learn(message []byte, e *Event) {
	s.Forget()
	tail := message[max(0, len(message)-mostTail):]
	at := bytes.Index(tail, []byte(`"source":{`))
	if at < 0 || e.Op == 't' || e.Mark != Middle || e.Time.IsZero() {
		return
	}
	source, order := tail[at:], `"commit_lsn":"`
	if e.PostgreSQL && e.Position.Snapshot {
		order = `"lsn":`
	} else if e.PostgreSQL {
		order = `"sequence":"[\"`
	}
	s.op, s.time, s.order, s.mark = find(source, `"op":"`), find(source, `"ts_ms":`), find(source, order), find(source, `"snapshot":"`)
	s.last, s.snapshot = message, e.Position.Snapshot
	s.learnt = s.op.size == 1 && s.time.size == 13 && s.order.size > 0 && (s.mark.size > 0 || !s.snapshot)
}

func find(tail []byte, name string) probe {
	_, rest, _ := bytes.Cut(tail, []byte(name))
	return probe{name, bytes.IndexAny(rest, `"\,}`), len(rest)}
}

// value returns nil unless the message has the member where last has it, with a value as long.
func (p probe) value(message, last []byte) (value, was []byte) {
	at, before := len(message)-p.distance, last[len(last)-p.distance:]
	if at < len(p.name) || string(message[at-len(p.name):at]) != p.name || message[at+p.size] != before[p.size] {
		return nil, nil
	}
	return message[at : at+p.size], before[:p.size]
}

// Follows reports whether a message carries on from the last one that was learnt or followed.
func (s *Skimmer) Follows(message []byte) bool {
	if !s.learnt || len(message) == 0 || len(message) > MaxMessageBytes {
		return false
	}
	const tenSeconds = 9 // digits of milliseconds
	op, _ := s.op.value(message, s.last)
	now, then := s.time.value(message, s.last)
	order, previous := s.order.value(message, s.last)
	if op == nil || now == nil || order == nil || !bytes.Equal(now[:tenSeconds], then[:tenSeconds]) || bytes.Compare(now, then) < 0 {
		return false
	}
	follows := (op[0] == 'c' || op[0] == 'u' || op[0] == 'd') && bytes.Compare(order, previous) >= 0
	if s.snapshot {
		mark, was := s.mark.value(message, s.last)
		follows = op[0] == 'r' && bytes.Equal(order, previous) && mark != nil && bytes.Equal(mark, was)
	}
	if follows {
		s.last = message
	}
	return follows
}
