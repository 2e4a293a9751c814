package main

import (
	"context"
	"fmt"
)

func memoryScenario(ctx context.Context, l *lab) error {
	b, err := l.startBroker(ctx)
	if err != nil {
		return err
	}
	defer b.close()

	var contenders []contender
	events, rows := l.size(2_000_000), l.size(5_000_000)
	for _, c := range []struct {
		name            string
		events, domains int
	}{{"Kafka, a backlog of %s", events / 10, 1}, {"Kafka, a backlog of %s", events, 1}, {"Kafka, 20 domains of %s each", events / 20, 20}} {
		t, err := l.newTopic(ctx, b, sequence(c.events, trafficEvent))
		if err != nil {
			return err
		}
		contenders = append(contenders, l.oursFromKafka(fmt.Sprintf(c.name, count(c.events)), t, c.domains))
	}
	for _, c := range []struct {
		name, content string
		rows          int
	}{{"CDC, a backlog of %s", changes, rows / 10}, {"CDC, a backlog of %s", changes, rows}, {"CDC, one transaction of %s", oneTransaction, rows}} {
		s, err := l.startSource(ctx, c.content, c.rows)
		if err != nil {
			return err
		}
		defer s.stop()
		contenders = append(contenders, l.oursFromCDC(fmt.Sprintf(c.name, count(c.rows)), s))
	}

	results, err := l.compare(ctx, contenders...)
	if err != nil {
		return err
	}
	results.print("Memory (target: under 200 MB for one domain, and flat)", clientPeak, serverPeak, rate)
	results.ratio(clientPeak, 1, 0, "1")
	results.ratio(clientPeak, 4, 3, "1")
	results.ratio(clientPeak, 5, 4, "1")
	return nil
}
