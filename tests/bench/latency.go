package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/apdex-stream/apdex-stream/tests/standin"
	"github.com/apdex-stream/apdex-stream/tests/workload"
)

// Live traffic is a transaction of ten inserts every ten milliseconds.
const (
	liveTick = 10 * time.Millisecond
	liveRows = 10
)

const clientCores = "Cores: process"

var (
	waitHeadings = []string{"p50 ms", "p99 ms", "Longest ms"}
	partHeadings = []string{"Most parts: first third", "Second", "Last"}
)

func latencyScenario(ctx context.Context, l *lab) error {
	results, err := l.compare(ctx, contender{"apdex-stream", l.oursLive}, contender{"classic, default flush", l.classicLive}, contender{"beside 100 viewers", l.watchedLive})
	if err != nil {
		return err
	}
	results.print(fmt.Sprintf("From the change table (for the classic half, the topic) to a query, at 1,000 changes a second for %s", l.duration),
		slices.Concat(waitHeadings, partHeadings, []string{clientCores, serverCPU}, viewHeadings)...)
	results.ratio(waitHeadings[1], 1, 0, "")
	fmt.Println("- Target: p99 under 250 ms, or 1 s beside the viewers, and no growth in parts")
	return nil
}

func (l *lab) oursLive(ctx context.Context) (result, error) {
	src := newInfobase()
	defer src.Control().Server.Close()
	db, client, err := l.startOn(ctx, src)
	if err != nil {
		return nil, err
	}
	defer db.drop(ctx)
	defer client.stop()
	return l.live(ctx, db, client, func(events []event) error {
		insert(src, events...)
		return nil
	})
}

// startOn starts the direct pipeline, and an empty database for it.
func (l *lab) startOn(ctx context.Context, src *standin.Source) (db database, client *process, err error) {
	pipeline, err := l.orders(src.DSN(), true)
	if err == nil {
		db, err = l.newDatabase(ctx)
	}
	if err == nil {
		client, err = l.startOurs(ctx, db, pipeline)
	}
	return db, client, err
}

var registerShape = &standin.Shape{Table: workload.MeasurementsTable, Key: 4, Columns: []string{
	"_Fld29772RRef", "_Fld29773", "_Fld29774", "_Fld29775", "_Fld29776", "_Fld29777",
	"_Fld29778", "_Fld29779", "_Fld29780", "_Fld29781", "_Fld29782", "_Fld29783",
}}

// insert commits the rows, which the stand-in captures at once.
func insert(src *standin.Source, events ...event) {
	var changes []standin.Change
	for _, e := range events {
		changes = append(changes, standin.Change{Shape: registerShape, After: e.values()})
	}
	src.Apply(changes...)
}

func (l *lab) classicLive(ctx context.Context) (result, error) {
	b, err := l.startBroker(ctx)
	if err != nil {
		return nil, err
	}
	defer b.close()
	t, err := l.newTopic(ctx, b, sequence(0, nil))
	if err != nil {
		return nil, err
	}
	db, err := l.newDatabase(ctx)
	if err != nil {
		return nil, err
	}
	defer db.drop(ctx)
	if err := startClassic(ctx, db, t, "classic_plain.sql"); err != nil {
		return nil, err
	}
	return l.live(ctx, db, nil, func(events []event) error { return t.send(ctx, t.encode(slices.Values(events))) })
}

// live sends traffic through write, and asks ClickHouse every tick how many rows it has. A
// transaction's latency ends with the first answer that counts all the rows up to its own.
func (l *lab) live(ctx context.Context, db database, client *process, write func([]event) error) (result, error) {
	transactions := int(l.duration / liveTick)
	transaction := func(n int) []event {
		return slices.Collect(sequence(liveRows, func(i int) event { return insertEvent(n*liveRows + i) }))
	}
	// One transaction more comes first and is not timed: it waits for the pipeline to start.
	if err := write(transaction(0)); err != nil {
		return nil, err
	}
	if _, err := follow(ctx, client, db.rows, liveRows, liveTick); err != nil {
		return nil, err
	}

	var (
		visible = make([]time.Time, transactions)
		steps   []step
		r       = result{}
		server  = pid(l.server.PID)
	)
	began, serverBefore := time.Now(), server.cpu()
	if client != nil {
		r[clientCores] = -client.cpu()
	}
	group, running := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		steps, err = follow(running, client, db.rows, (1+transactions)*liveRows, liveTick)
		return err
	})
	group.Go(func() error {
		for n := 0; n < transactions && running.Err() == nil; n++ {
			time.Sleep(time.Until(began.Add(time.Duration(n) * liveTick)))
			visible[n] = time.Now()
			if err := write(transaction(1 + n)); err != nil {
				return err
			}
		}
		return nil
	})
	parts := [3]int64{}
	group.Go(func() error {
		for at := time.Duration(0); at < l.duration; at = time.Since(began) {
			n, err := db.number(running, "SELECT count()"+activeParts)
			if err != nil {
				return err
			}
			third := &parts[3*at/l.duration]
			*third = max(*third, n)
			time.Sleep(min(time.Second, l.duration/10))
		}
		return nil
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}

	elapsed := time.Since(began).Seconds()
	r[serverCPU] = (server.cpu() - serverBefore) / elapsed
	if client != nil {
		r[clientCores] = (r[clientCores] + client.cpu()) / elapsed
	}
	waits := make([]float64, transactions)
	for n := range waits {
		for steps[0].done < int64((n+2)*liveRows) {
			steps = steps[1:]
		}
		waits[n] = steps[0].at.Sub(visible[n]).Seconds() * 1000
	}
	for i, q := range []float64{0.5, 0.99, 1} {
		r[waitHeadings[i]], r[partHeadings[i]] = quantile(waits, q), float64(parts[i])
	}
	return r, db.check(ctx, sum(sequence((1+transactions)*liveRows, insertEvent)))
}
