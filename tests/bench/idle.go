package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

const perSecond = "Statements a second"

// idleScenario lists what SQL Server is asked while nothing changes. These are counts, so it runs once.
func idleScenario(ctx context.Context, l *lab) error {
	l.running = "idle"
	src := newInfobase()
	server := src.Control().Server
	defer server.Close()
	db, client, err := l.startOn(ctx, src)
	if err != nil {
		return err
	}
	defer db.drop(ctx)
	defer client.stop()
	for n := range 2 { // The second row comes through the change table, once the snapshot is over.
		insert(src, insertEvent(n))
		if _, err := follow(ctx, client, db.rows, n+1, liveTick); err != nil {
			return err
		}
	}

	window, server0, client0 := min(l.duration, time.Minute), pid(l.server.PID).cpu(), client.cpu()
	before := server.Statements()
	select {
	case <-time.After(window):
	case <-ctx.Done():
		return ctx.Err()
	}
	sent, log := int(server.Statements()-before), server.Log()
	ours, clickHouse := (client.cpu()-client0)/window.Seconds(), (pid(l.server.PID).cpu()-server0)/window.Seconds()

	counts := map[string]float64{}
	for _, statement := range log[max(0, len(log)-sent):] {
		counts[fmt.Sprintf("`%.70s`", strings.Join(strings.Fields(statement), " "))]++
	}
	results := table{{"All", result{perSecond: float64(sent) / window.Seconds()}}}
	for _, text := range slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) }) {
		results = append(results, row{text, result{perSecond: counts[text] / window.Seconds()}})
	}
	results.print(fmt.Sprintf("Idle load on SQL Server over %s (target: one cheap statement a poll)", window), perSecond)
	fmt.Printf("- Cores in use: apdex-stream %.3f, ClickHouse %.3f\n", ours, clickHouse)
	return db.check(ctx, sum(sequence(2, insertEvent)))
}
