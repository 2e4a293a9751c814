package main

import (
	"time"

	"github.com/apdex-stream/apdex-stream/tests/standin"
	"github.com/apdex-stream/apdex-stream/tests/workload"
)

const newRelease = "11.5.18.52"

// infobase is the workload with a story: a bad release in its past, and a recurring incident now.
type infobase struct {
	*workload.Workload
	dsn             string
	began, released time.Time
	slowed          workload.Operation
}

func newInfobase(owner standin.T, history int) *infobase {
	source, now := standin.NewStandIn(owner), time.Now()
	b := &infobase{
		Workload: workload.New(source, workload.Options{Seed: 1, NoCapture: true}),
		dsn:      source.DSN(), began: now.AddDate(0, 0, -14), released: now.AddDate(0, 0, -4),
	}
	b.slowed = b.Operations()[0]
	b.History(history*10/14, b.began, b.released)
	b.Release(newRelease, b.slowed.ID, 3.5)
	b.History(history-history*10/14, b.released, now)
	b.EnableCDC()
	return b
}

// advance moves the incident on by one printed line, and returns what is to be said of it.
func (b *infobase) advance(line int) (news string) {
	const slowdown = 4.0
	var factor float64
	switch line % 24 {
	case 3:
		factor, news = slowdown, "  <- 1C starts to wait on locks"
	case 11:
		factor, news = 1/slowdown, "  <- the locks are gone"
	default:
		return ""
	}
	for _, o := range b.Operations()[:20] {
		b.Release(newRelease, o.ID, factor)
	}
	return news
}
