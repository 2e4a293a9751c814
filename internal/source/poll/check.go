package poll

import (
	"context"
	"time"
)

const (
	// hurry is how many times faster a pass goes that somebody waits for.
	hurry = 20
	// checkPageRows is the slice that one statement reads, and leastCost what even an empty one counts as.
	checkPageRows, leastCost = 1000, 10
)

// reaches are the scans that take turns. A scan begins again after a check interval. But one that took
// over a 30th of its period waits for the period, so that a large register is mostly left alone.
var reaches = [...]struct{ back, period time.Duration }{
	{2 * time.Hour, 5 * time.Minute}, {48 * time.Hour, time.Hour}, {0, 6 * time.Hour},
}

// pass is the scan that has no limit to its reach.
const pass = len(reaches) - 1

// scan works out the digests of the hours below the floor. Rows that the floor passes meanwhile lie ahead of it.
type scan struct {
	cursor
	// began is zero between two scans. The hours before from are compared, and digests has what is read of the others.
	began, from time.Time
	digests     map[hour]Digest
	notBefore   time.Time
}

// checks share one allowance of rows, which grows with time.
type checks struct {
	scans     [len(reaches)]scan
	turn      int
	allowance float64
	paidAt    time.Time
}

func (c *checks) restart() { c.scans = [len(reaches)]scan{} }

func (r *reader) hurried() bool { return r.Wanted.After(r.Passed) }

// checkPage reads a page of the scan whose turn it is, if one is due. It returns when to call it again.
func (r *reader) checkPage(ctx context.Context) (due time.Time, _ error) {
	c, now, rate := &r.checks, time.Now(), float64(r.config.CheckRowsPerSecond)
	if r.hurried() {
		rate *= hurry
		c.scans[pass].notBefore = now
		if r.PassBegan.Before(r.Wanted) {
			c.scans[pass], r.PassFrom = scan{}, time.Time{}
		}
	}
	c.allowance, c.paidAt = min(c.allowance+rate*now.Sub(c.paidAt).Seconds(), rate*r.config.CheckInterval.Seconds()), now
	if c.allowance < 0 {
		return now.Add(time.Duration(-c.allowance / rate * float64(time.Second))), nil
	}
	due = now.Add(r.config.CheckInterval)
	for range c.scans {
		c.turn = (c.turn + 1) % len(c.scans)
		next := c.scans[c.turn].notBefore
		if !now.Before(next) {
			return now, r.scanPage(ctx, c.turn)
		}
		if next.Before(due) {
			due = next
		}
	}
	return due, nil
}

func (r *reader) beginScan(reach int) {
	s := scan{began: r.now(), digests: map[hour]Digest{}}
	switch {
	case reach != pass:
		s.from = r.Floor.Add(-reaches[reach].back).Truncate(time.Hour)
	case r.PassFrom.IsZero():
		r.PassBegan = s.began
	default:
		s.began, s.from = r.PassBegan, r.PassFrom
	}
	r.checks.scans[reach] = s
}

func (r *reader) scanPage(ctx context.Context, reach int) error {
	s := &r.checks.scans[reach]
	if s.began.IsZero() {
		r.beginScan(reach)
	}
	s.filter = r.register.written(later(s.from, r.Since), r.Floor)
	rows, err := r.next(ctx, &s.cursor, checkPageRows)
	if err != nil {
		return err
	}
	r.checks.allowance -= max(float64(max(len(rows), leastCost)), r.owed.Seconds()*float64(r.config.CheckRowsPerSecond))
	for _, row := range rows {
		s.digests[hourOf(row.written)] = s.digests[hourOf(row.written)].with(row.hash)
	}
	reached := r.Floor
	if !s.done {
		reached = hourOf(rows[len(rows)-1].written).start()
	}
	r.compare(s, reached)
	if reach == pass {
		r.PassFrom = reached
	}
	if s.done {
		r.endScan(reach)
	}
	return nil
}

// compare has each hour before a time copied, if the scan found it other than it was.
func (r *reader) compare(s *scan, before time.Time) {
	if !before.After(s.from) {
		return
	}
	finished := r.hours.within(s.from, before)
	for at := range s.digests {
		if _, known := r.hours.digests[at]; !known && at.start().Before(before) {
			finished = append(finished, at)
		}
	}
	for _, at := range finished {
		if s.digests[at] != r.hours.digests[at] {
			r.enqueue(at.start(), at.end())
		}
		delete(s.digests, at)
	}
	s.from = before
}

func (r *reader) endScan(reach int) {
	s, period := &r.checks.scans[reach], reaches[reach].period
	took, rest := r.now().Sub(s.began), r.config.CheckInterval
	if took > period/30 {
		rest = max(rest, period-took)
	}
	if reach == pass {
		r.Passed, r.PassFrom = s.began, time.Time{}
	}
	*s = scan{notBefore: time.Now().Add(rest)}
}
