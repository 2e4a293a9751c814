package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	milliseconds = "Milliseconds"
	smallBatch   = 200
	smallBatches = 25
)

// register is 100 days of rows. The large table holds them all and the small one every tenth, and
// the batches touch only those: both tables get exactly the same.
type register struct {
	// rows is the size of the small table, and batch that of a round's work.
	rows, batch int
}

func (r register) step() float64 { return 100 * dayMS / float64(10*r.rows) }

func (r register) at(i int) measurement { return nth(10*i, r.step()) }

// work is one kind of traffic. events gives those of a round, on rows that no other round touches.
type work struct {
	name   string
	each   int
	events func(round int) []event
}

func (r register) works(rounds int) []work {
	span := func(op byte, from, n int) []event {
		return slices.Collect(sequence(n, func(i int) event { return event{op, r.at(from + i)} }))
	}
	small, old := smallBatch*smallBatches, r.batch/4
	newest := func(round int) int { return r.rows + round*(2*r.batch+small) }
	return []work{
		{"live rows", r.batch, func(round int) []event { return span('c', newest(round), r.batch) }},
		{fmt.Sprintf("live rows, %d at a time", smallBatch), smallBatch, func(round int) []event { return span('c', newest(round)+r.batch, small) }},
		{"live rows mixed with old deletes", r.batch, func(round int) (events []event) {
			live := span('c', newest(round)+r.batch+small, 3*old)
			for i, deleted := range span('d', round*old, old) {
				events = append(append(events, live[3*i:3*i+3]...), deleted)
			}
			return events
		}},
		{"the nightly delete", r.batch, func(round int) []event { return span('d', rounds*old+round*r.batch, r.batch) }},
		{"a snapshot in index order", r.batch, r.snapshot},
	}
}

// snapshot gives new rows by operation and then by time, so each batch spans all of the history.
func (r register) snapshot(round int) []event {
	byOperation := make([][]event, operationCount)
	for i := range r.rows {
		if m := r.at(i); m.operation >= operationCount/2 {
			m.session += int64(1000 * (round + 1))
			byOperation[m.operation] = append(byOperation[m.operation], event{'r', m})
		}
	}
	events := slices.Concat(byOperation...)
	return events[:min(r.batch, len(events))]
}

// site is a running pipeline beside a table with a history.
type site struct {
	db     database
	topic  *topic
	group  string
	client *process
	// rounds counts the runs of each work.
	rounds map[string]int
}

func historyScenario(ctx context.Context, l *lab) error {
	r := register{rows: l.size(5_000_000)}
	r.batch = max(r.rows/50, 4)
	if l.rounds*(r.batch+r.batch/4) > r.rows {
		return fmt.Errorf("%d rounds would delete more than the %d rows of history", l.rounds, r.rows)
	}
	b, err := l.startBroker(ctx)
	if err != nil {
		return err
	}
	defer b.close()

	var sites [2]site
	for i, every := range []int{10, 1} {
		s := &sites[i]
		if s.db, err = l.newDatabase(ctx); err != nil {
			return err
		}
		defer s.db.drop(ctx)
		l.running = fmt.Sprintf("history_%d", 10*r.rows/every)
		if err := l.startSite(ctx, s, b, r); err != nil {
			return err
		}
		defer s.client.stop()
		if err := s.fill(ctx, r, every); err != nil {
			return err
		}
	}

	const slowdown = "Times slower"
	headings := []string{"ms beside " + count(r.rows), "ms beside " + count(10*r.rows), slowdown}
	var results table
	for _, w := range r.works(l.rounds) {
		pair, err := l.compare(ctx, sites[0].contender(w, "small table"), sites[1].contender(w, "large table"))
		if err != nil {
			return err
		}
		small, large := pair[0].result[milliseconds], pair[1].result[milliseconds]
		if small*large > 0 {
			results = append(results, row{w.name, result{headings[0]: small, headings[1]: large, slowdown: large / small}})
		}
	}
	results.print(fmt.Sprintf("%s events beside stored rows (target: at most 1.3 times slower)", count(r.batch)), headings...)
	return nil
}

// startSite returns once a first row has shown that the tables exist.
func (l *lab) startSite(ctx context.Context, s *site, b *broker, r register) (err error) {
	s.group, s.rounds = l.name("site"), map[string]int{}
	first := r.at(0)
	first.session = 0
	if s.topic, err = l.newTopic(ctx, b, slices.Values([]event{{'c', first}})); err != nil {
		return err
	}
	pipeline, err := payments(s.topic, s.group)
	if err != nil {
		return err
	}
	if s.client, err = l.startOurs(ctx, s.db, pipeline); err != nil {
		return err
	}
	_, err = follow(ctx, s.client, s.topic.committed(s.group), 1, 50*time.Millisecond)
	return err
}

func (s *site) fill(ctx context.Context, r register, every int) error {
	rows := 10 * r.rows / every
	for i := range rows {
		s.topic.want.add(event{'c', nth(i*every, r.step())})
	}
	err := s.db.script(ctx, "history.sql", "{every}", fmt.Sprint(every), "{rows}", fmt.Sprint(rows),
		"{operations}", fmt.Sprint(operationCount), "{first}", fmt.Sprint(firstStart), "{step}", fmt.Sprint(r.step()))
	if err != nil {
		return err
	}
	// A table that has grown over months has long been merged.
	return errors.Join(s.db.Exec(ctx, "OPTIMIZE TABLE measurements FINAL"), s.db.Exec(ctx, "OPTIMIZE TABLE measurements_changes FINAL"))
}

// contender times a work from the sending of each part until it is stored. The figure is a part's.
func (s *site) contender(w work, label string) contender {
	return contender{label + ", " + w.name, func(ctx context.Context) (result, error) {
		if err := s.awaitMerges(ctx); err != nil {
			return nil, err
		}
		events := w.events(s.rounds[w.name])
		s.rounds[w.name]++
		var times []float64
		for part := range slices.Chunk(events, w.each) {
			records := slices.Collect(s.topic.encode(slices.Values(part)))
			began := time.Now()
			if err := s.topic.send(ctx, slices.Values(records)); err != nil {
				return nil, err
			}
			if _, err := follow(ctx, s.client, s.topic.committed(s.group), s.topic.events, 3*time.Millisecond); err != nil {
				return nil, err
			}
			times = append(times, time.Since(began).Seconds()*1000)
		}
		return result{milliseconds: quantile(times, 0.5)}, s.db.check(ctx, s.topic.want)
	}}
}

// awaitMerges keeps the set-up's merges, and the other table's, out of a run.
func (s *site) awaitMerges(ctx context.Context) error {
	for {
		if running, err := s.db.number(ctx, "SELECT count() FROM system.merges"); err != nil || running == 0 {
			return err
		}
		time.Sleep(100 * time.Millisecond)
	}
}
