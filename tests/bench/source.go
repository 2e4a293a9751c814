package main

import (
	"context"
	"fmt"
	"log"
	"strconv"
	"time"

	"github.com/apdex-stream/apdex-stream/tests/standin"
	"github.com/apdex-stream/apdex-stream/tests/workload"
)

// The contents that a prepared source can have.
const (
	changes        = "changes"
	oneTransaction = "transaction"
	snapshot       = "snapshot"
)

// strict is the stand-in's view of this program, in which its failure is the end.
type strict struct{}

func (strict) Helper()                           {}
func (strict) Cleanup(func())                    {}
func (strict) Fatalf(format string, args ...any) { log.Panicf(format, args...) }
func (strict) Skipf(format string, args ...any)  { log.Panicf(format, args...) }

// newInfobase returns a SQL Server stand-in with the tables of pipelines/orders.yaml.
func newInfobase() *standin.Source {
	src := standin.NewStandIn(strict{})
	src.Exec(workload.Schema)
	src.EnableCDC(workload.MeasurementsTable, workload.OperationsTable)
	return src
}

// values returns the register's columns, in an infobase whose year offset is 2000.
func (m measurement) values() []any {
	recorded := m.recorded().AddDate(2000, 0, 0)
	return []any{
		m.reference(), m.started + yearOne, m.session, recorded.Truncate(time.Hour), fmt.Sprintf("%d.%03d", m.duration/1000, m.duration%1000),
		1, m.comment(), recorded, m.started + m.duration + yearOne, m.user(), recorded, []byte{0},
	}
}

// eventsOf returns event i of a prepared source. A snapshot's come in 1C's index order: the 100 days
// of one operation, then of the next.
func eventsOf(content string, n int) func(i int) event {
	if content != snapshot {
		return trafficEvent
	}
	each := n/operationCount + 1
	return func(i int) event {
		m := nth(i, 0)
		m.operation, m.started = int64(i/each), firstStart+int64(i%each)*(100*dayMS/int64(each))
		return event{'r', m}
	}
}

// serveSource is the role of a stand-in with prepared rows. Its arguments are the content and the size.
func serveSource(ctx context.Context, args []string) error {
	n, err := strconv.Atoi(args[1])
	if err != nil {
		return err
	}
	src, at := newInfobase(), eventsOf(args[0], n)
	if args[0] == snapshot {
		src.Control().PrepareRows(workload.MeasurementsTable, n, func(i int) []any { return at(i).values() })
	} else {
		perTransaction := map[string]int{changes: 5, oneTransaction: n}[args[0]]
		src.Control().Prepare(workload.MeasurementsTable, n, perTransaction, func(i int) (byte, []any) {
			e := at(i)
			return e.op, e.values()
		})
	}
	fmt.Println(src.DSN())
	<-ctx.Done()
	return nil
}

// source is a stand-in in a process of its own.
type source struct {
	*process
	dsn, content string
	events       int
	want         totals
}

func (l *lab) startSource(ctx context.Context, content string, n int) (s *source, err error) {
	s = &source{content: content, events: n}
	if s.process, err = l.startRole(ctx, "source", content, strconv.Itoa(n)); err != nil {
		return nil, err
	}
	s.want = sum(sequence(n, eventsOf(content, n)))
	s.dsn, err = s.line()
	return s, err
}
