package main

import (
	"context"
	"fmt"
)

// cdcScenario compares mssql_cdc with the bare drivers on a source of the given content.
func cdcScenario(content, title string) func(context.Context, *lab) error {
	return func(ctx context.Context, l *lab) error {
		s, err := l.startSource(ctx, content, l.size(5_000_000))
		if err != nil {
			return err
		}
		defer s.stop()
		results, err := l.compare(ctx, l.oursFromCDC("apdex-stream", s), l.bare(s))
		if err != nil {
			return err
		}
		results.print(fmt.Sprintf(title, count(s.events)), throughput...)
		results.ratio(rate, 0, 1, "0.75")
		fmt.Println("- Floor for apdex-stream: 40,000 events a second, in under 300 MB")
		return nil
	}
}

// orders is the shipped direct pipeline. With no snapshot it is a mirror, so that the deletes of old rows count.
func (l *lab) orders(dsn string, streamSnapshot bool) (string, error) {
	edits := []string{"${ORDERS_MSSQL_DSN}", dsn, "stream_snapshot: true", fmt.Sprint("stream_snapshot: ", streamSnapshot)}
	if !streamSnapshot && !l.mirrorsUnasked {
		edits = append(edits, "# keep_history: false", "keep_history: false")
	}
	return shipped("orders.yaml", edits...)
}

func (l *lab) oursFromCDC(name string, s *source) contender {
	return contender{name, func(ctx context.Context) (result, error) {
		pipeline, err := l.orders(s.dsn, s.content == snapshot)
		if err != nil {
			return nil, err
		}
		return l.measure(ctx, drain{s.events, s.want, s.pid, func(db database) (*process, progress, error) {
			p, err := l.startOurs(ctx, db, pipeline)
			return p, s.settled(db), err
		}})
	}}
}

// settled counts the log's rows, which reads no data. It holds back the last until the table agrees.
func (s *source) settled(db database) progress {
	return func(ctx context.Context) (int64, error) {
		logged, err := db.number(ctx, "SELECT count() FROM measurements_changes")
		if err != nil || logged < int64(s.events) {
			return logged, err
		}
		if rows, err := db.number(ctx, "SELECT sum(sign) FROM measurements"); err != nil || rows != s.want.rows {
			return 0, err
		}
		return logged, nil
	}
}

func (l *lab) bare(s *source) contender {
	return contender{"bare drivers", func(ctx context.Context) (result, error) {
		return l.measure(ctx, drain{s.events, s.want, s.pid, func(db database) (*process, progress, error) {
			if err := db.script(ctx, "bare.sql"); err != nil {
				return nil, nil, err
			}
			p, err := l.startRole(ctx, "bare", s.dsn, s.content, db.dsn)
			return p, db.rows, err
		}})
	}}
}

// rows counts the stored rows, whatever their sign, without reading any.
func (db database) rows(ctx context.Context) (int64, error) {
	return db.number(ctx, "SELECT count() FROM measurements")
}
