package main

import (
	"context"
	"fmt"
	"strings"
)

// bloblangStep is a typical step of an operator's: it reads one field and rewrites another.
const bloblangStep = `    - mutation: 'root.user = if this.session % 2 == 0 { this.user.uppercase() }'

output:`

// otherStep is any processor but Bloblang, which makes a pipeline carry a message for each row.
const otherStep = "    - noop: {}\n\noutput:"

func kafkaScenario(ctx context.Context, l *lab) error {
	b, err := l.startBroker(ctx)
	if err != nil {
		return err
	}
	defer b.close()
	t, err := l.newTopic(ctx, b, sequence(l.size(2_000_000), trafficEvent))
	if err != nil {
		return err
	}
	results, err := l.compare(ctx,
		l.oursFromKafka("apdex-stream", t, 1),
		l.classic("classic, plain", t, "classic_plain.sql"),
		l.classic("classic, tuned", t, "classic_tuned.sql"),
		l.oursFromKafka("apdex-stream with a Bloblang step", t, 1, "\noutput:", bloblangStep),
		l.oursFromKafka("apdex-stream with another processor", t, 1, "\noutput:", otherStep),
	)
	if err != nil {
		return err
	}
	results.print(fmt.Sprintf("%s Debezium events of %d bytes from Kafka, a tenth of them deletes", count(t.events), t.bytes/t.events), throughput...)
	for _, heading := range []string{rate, steadyRate} {
		results.ratio(heading, 0, 1, "2.5")
		results.ratio(heading, 0, 2, "1")
	}
	results.ratio(rate, 3, 0, "")
	if with, without := results[3].result[clientCPU], results[0].result[clientCPU]; with*without > 0 {
		fmt.Printf("- The Bloblang step costs %.1f CPU seconds a million events\n", with-without)
	}
	return nil
}

// oursFromKafka has each of the given number of domains read the whole topic, in one process.
func (l *lab) oursFromKafka(name string, t *topic, domains int, oldNew ...string) contender {
	return contender{name, func(ctx context.Context) (result, error) {
		var groups, pipelines []string
		for range domains {
			group := l.name("domain")
			text, err := payments(t, group, append([]string{"domain: payments", "domain: " + group}, oldNew...)...)
			if err != nil {
				return nil, err
			}
			groups, pipelines = append(groups, group), append(pipelines, text)
		}
		n := int64(domains)
		want := totals{n * t.want.rows, n * t.want.durations, n * t.want.keys}
		return l.measure(ctx, drain{domains * t.events, want, t.broker.pid, func(db database) (*process, progress, error) {
			p, err := l.startOurs(ctx, db, pipelines...)
			return p, t.committed(groups...), err
		}})
	}}
}

func (l *lab) classic(name string, t *topic, script string) contender {
	return contender{name, func(ctx context.Context) (result, error) {
		return l.measure(ctx, drain{t.events, t.want, t.broker.pid, func(db database) (*process, progress, error) {
			return nil, t.committed(db.Database), startClassic(ctx, db, t, script)
		}})
	}}
}

const classicRow = "_Fld4822RRef String, _Fld4823 String, _Fld4824 String, _Fld4825 Int64, _Fld4826 String, _Fld4827 String, " +
	"_Fld4828 String, _Fld4829 Int64, _Fld4830 String, _Fld4831 String, _Fld4832 Int64, _Fld4833 String"

// startClassic makes ClickHouse read the topic, in a group named after the database.
func startClassic(ctx context.Context, db database, t *topic, script string) error {
	if err := db.script(ctx, "classic_tables.sql", "{fields}", classicRow); err != nil {
		return err
	}
	var columns []string
	for field := range strings.SplitSeq(classicRow, ", ") {
		name, _, _ := strings.Cut(field, " ")
		columns = append(columns, fmt.Sprintf("r.%s AS %[1]s", name))
	}
	return db.script(ctx, script, "{row}", "Tuple("+classicRow+")", "{columns}", strings.Join(columns, ", "),
		"{broker}", t.broker.address, "{topic}", t.name, "{group}", db.Database)
}
