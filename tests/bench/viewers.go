package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/app/web/page"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/schema"
	"github.com/apdex-stream/apdex-stream/internal/when"
)

const viewers = 100

// watchedLive is oursLive while people watch a hundred different views of another 14 million measurements on the same server.
func (l *lab) watchedLive(ctx context.Context) (result, error) {
	db, err := l.newDatabase(ctx)
	if err != nil {
		return nil, err
	}
	defer db.drop(ctx)
	if err := fillViewed(ctx, db); err != nil {
		return nil, err
	}
	reader, mux := clickhouse.NewReader(clickhouse.Config{DSN: db.dsn}), http.NewServeMux()
	defer reader.Close()
	page.Mount(mux, reader, nil)

	var (
		watching        sync.WaitGroup
		answers, failed atomic.Int64
	)
	open, leave := context.WithCancel(ctx)
	for n := range viewers {
		view := []string{"overview?", "domain?domain=erp&", fmt.Sprintf("operation?domain=erp&operation=%08d-0000-0000-0000-000000000000&", 1+n/3)}[n%3]
		address := fmt.Sprintf("/api/%srange=%dh", view, []int{1, 24, 24 * 7, 24 * 30}[n%4]+n/4)
		watching.Go(func() {
			// As the page does, each asks for the details that it lacks, and asks again after a pause.
			for asked := address; when.Sleep(open, 5*time.Second) == nil; {
				response := httptest.NewRecorder()
				mux.ServeHTTP(response, httptest.NewRequestWithContext(open, http.MethodGet, asked, nil))
				if strings.Contains(response.Body.String(), `"partial":true`) {
					asked += "&details=on"
				}
				if response.Code == http.StatusOK {
					answers.Add(1)
				} else if open.Err() == nil {
					failed.Add(1)
				}
			}
		})
	}
	r, err := l.oursLive(ctx)
	leave()
	watching.Wait()
	if err == nil {
		r[viewHeadings[0]], r[viewHeadings[1]] = float64(answers.Load()), float64(failed.Load())
	}
	return r, err
}

var viewHeadings = []string{"Views shown", "Refused"}

func fillViewed(ctx context.Context, db database) error {
	err := schema.Migrate(ctx, db.DB, schema.Apdex)
	if err == nil {
		_, err = apdex.Publish(ctx, db.DB, apdex.Settings{Domain: "erp", TimeZone: "Europe/Berlin"})
	}
	if err == nil {
		err = db.script(ctx, "viewed.sql")
	}
	totals := apdex.Totals{Least: apdex.BusyDay}
	for looks := 0; looks < 2 && err == nil; looks++ {
		_, err = totals.Look(ctx, db.DB)
	}
	if err == nil {
		_, err = totals.Update(ctx, db.DB)
	}
	return err
}
