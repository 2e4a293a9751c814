package main

import (
	"time"

	"github.com/apdex-stream/apdex-stream/tests/standin"
	"github.com/apdex-stream/apdex-stream/tests/workload"
)

const harmlessRelease, badRelease = "11.5.18.52", "11.5.19.7"

// infobase is the workload with a story: a harmless release some days ago, and a bad one just now.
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
		dsn:      source.DSN(), began: now.AddDate(0, 0, -14), released: now.Add(-5 * time.Minute),
	}
	b.slowed = b.Operations()[0]
	earlier := now.AddDate(0, 0, -4)
	b.History(history*10/14, b.began, earlier)
	b.Release(harmlessRelease, b.slowed.ID, 1)
	// Clients send what they measured up to five minutes ago, so that is when the bad release came.
	b.History(history-history*10/14, earlier, b.released)
	b.Release(badRelease, b.slowed.ID, 3.5)
	b.EnableCDC()
	return b
}
