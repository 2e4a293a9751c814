package main

import (
	"context"
	"fmt"

	"github.com/apdex-stream/apdex-stream/tests/harness"
)

// againstScenario compares the checkout with an earlier commit, on each of the three ways in.
func againstScenario(ctx context.Context, l *lab) error {
	// ClickHouse merges in steps of about a million rows. In a shorter run, where the last step falls decides the ratio.
	const events = 4_000_000
	_, earlier, err := harness.BuildCommit(ctx, l.against)
	if err != nil {
		return err
	}
	both := func(title string, ours func(name string) contender) error {
		other := ours(fmt.Sprintf("%.7s", l.against))
		results, err := l.compare(ctx, ours("apdex-stream"), contender{other.name, func(ctx context.Context) (result, error) {
			current := l.binary
			l.binary, l.mirrorsUnasked = earlier, harness.FormatOne == l.against
			defer func() { l.binary, l.mirrorsUnasked = current, false }()
			return other.run(ctx)
		}})
		if err == nil {
			results.print(title, throughput...)
			results.ratio(rate, 0, 1, "0.9")
		}
		return err
	}

	b, err := l.startBroker(ctx)
	if err != nil {
		return err
	}
	t, err := l.newTopic(ctx, b, sequence(l.size(events), trafficEvent))
	if err == nil {
		err = both("From Kafka", func(name string) contender { return l.oursFromKafka(name, t, 1) })
	}
	b.close()
	for _, content := range []string{changes, snapshot} {
		if err != nil {
			return err
		}
		var s *source
		if s, err = l.startSource(ctx, content, l.size(events)); err == nil {
			err = both("Through mssql_cdc: "+content, func(name string) contender { return l.oursFromCDC(name, s) })
			s.stop()
		}
	}
	return err
}
