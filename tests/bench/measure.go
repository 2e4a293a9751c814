package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"time"
)

// result holds one run's figures by the heading of their column.
type result map[string]float64

const (
	rate       = "Events/s"
	steadyRate = "Without start and tail"
	clientCPU  = "CPU s/million: process"
	serverCPU  = "ClickHouse"
	bothCPU    = "Both"
	sourceCPU  = "Source, apart"
	clientPeak = "Peak MB: process"
	serverPeak = "ClickHouse MB"
	tableBytes = "Bytes/measurement"
	logBytes   = "Log bytes/event"
)

var throughput = []string{rate, steadyRate, clientCPU, serverCPU, bothCPU, sourceCPU, clientPeak, serverPeak, tableBytes, logBytes}

// progress returns how many events a query would see.
type progress func(context.Context) (int64, error)

// step is a moment at which progress was seen to have moved.
type step struct {
	at   time.Time
	done int64
}

// follow polls until the goal is reached, and gives up when the client ends or nothing moves.
func follow(ctx context.Context, client *process, p progress, goal int, pause time.Duration) ([]step, error) {
	var steps []step
	for last := (step{at: time.Now()}); last.done < int64(goal); {
		time.Sleep(pause)
		done, err := p(ctx)
		switch {
		case err != nil:
			return nil, err
		case done > last.done:
			last = step{time.Now(), done}
			steps = append(steps, last)
		case client.err() != nil:
			return nil, client.err()
		case time.Since(last.at) > 3*time.Minute:
			if client != nil {
				fmt.Fprintln(os.Stderr, client.tail())
			}
			return nil, fmt.Errorf("stuck at %d of %d events", done, goal)
		}
	}
	return steps, nil
}

// drain is one timed run: a backlog that is read into an empty database.
type drain struct {
	events int
	want   totals
	source pid
	// start returns the process that does the work, or nil when ClickHouse does it all.
	start func(database) (*process, progress, error)
}

func (l *lab) measure(ctx context.Context, d drain) (result, error) {
	db, err := l.newDatabase(ctx)
	if err != nil {
		return nil, err
	}
	defer db.drop(ctx)
	server := pid(l.server.PID)
	if err := server.resetPeak(); err != nil {
		return nil, err
	}

	serverBefore, sourceBefore, began := server.cpu(), d.source.cpu(), time.Now()
	client, progress, err := d.start(db)
	if err != nil {
		return nil, err
	}
	if client != nil {
		defer client.stop()
	}
	steps, err := follow(ctx, client, progress, d.events, 100*time.Millisecond)
	if err != nil {
		return nil, err
	}
	millions := float64(d.events) / 1e6
	r := result{
		rate:      float64(d.events) / time.Since(began).Seconds(),
		serverCPU: (server.cpu() - serverBefore) / millions, serverPeak: server.peak(),
		sourceCPU: (d.source.cpu() - sourceBefore) / millions,
	}
	if client != nil {
		r[clientCPU], r[clientPeak] = client.cpu()/millions, client.peak()
	}
	r[bothCPU] = r[clientCPU] + r[serverCPU]
	if len(steps) > 2 {
		first, last := steps[0], steps[len(steps)-2]
		r[steadyRate] = float64(last.done-first.done) / last.at.Sub(first.at).Seconds()
	}

	if err := db.check(ctx, d.want); err != nil {
		return nil, err
	}
	table, log, err := db.sizes(ctx)
	r[tableBytes], r[logBytes] = float64(table)/float64(d.want.rows), float64(log)/float64(d.events)
	return r, err
}

// contender is one row of a table.
type contender struct {
	name string
	run  func(context.Context) (result, error)
}

// compare runs the contenders in turns, each round beginning with another, and returns their medians.
func (l *lab) compare(ctx context.Context, contenders ...contender) (table, error) {
	rounds := make([][]result, len(contenders))
	for round := range l.rounds {
		for turn := range contenders {
			i := (round + turn) % len(contenders)
			if !strings.HasSuffix(contenders[i].name, l.only) {
				continue
			}
			l.running = strings.Trim(nonWord.ReplaceAllString(contenders[i].name, "_"), "_")
			began := time.Now()
			r, err := contenders[i].run(ctx)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", contenders[i].name, err)
			}
			fmt.Fprintf(os.Stderr, "round %d of %d: %s, checked, in %.1f s\n", round+1, l.rounds, contenders[i].name, time.Since(began).Seconds())
			rounds[i] = append(rounds[i], r)
		}
	}
	t := make(table, len(contenders))
	for i, results := range rounds {
		values := map[string][]float64{}
		for _, r := range results {
			for heading, value := range r {
				values[heading] = append(values[heading], value)
			}
		}
		t[i] = row{contenders[i].name, result{}}
		for heading := range values {
			t[i].result[heading] = quantile(values[heading], 0.5)
		}
	}
	return t, nil
}

// quantile sorts values, and interpolates between the two nearest.
func quantile(values []float64, q float64) float64 {
	slices.Sort(values)
	whole, part := math.Modf(q * float64(len(values)-1))
	low, high := values[int(whole)], values[min(int(whole)+1, len(values)-1)]
	return low + part*(high-low)
}
