// Package page serves the read-only web page and the JSON that it draws.
package page

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/app/status"
	"github.com/apdex-stream/apdex-stream/internal/redact"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

//go:embed assets
var assets embed.FS

// Windows takes media types from the registry, where .js is often text/plain.
var mediaTypes = map[string]string{
	".html": "text/html; charset=utf-8", ".js": "text/javascript; charset=utf-8",
	".css": "text/css; charset=utf-8", ".svg": "image/svg+xml",
}

const (
	// answerTimeout bounds the queries of one view.
	answerTimeout = time.Minute
	// Views of over longPeriod take turns of their own, and so do those that scan. So no kind holds up a quicker one.
	longPeriod = 14 * day
	// crowd is the number of views, being read or waiting, from which each is read with one thread.
	crowd = 4
)

// view reads what one view of the page shows.
type view func(ctx context.Context, db *clickhouse.DB, params url.Values) (any, error)

type server struct {
	reader             *clickhouse.Link
	pipelines          func() []status.Live
	monitor            *monitor
	short, long, scans *cache
}

// Mount adds the page to mux. pipelines gives the state of this process's own pipelines, which may
// have failed before they could tell ClickHouse.
func Mount(mux *http.ServeMux, reader *clickhouse.Link, pipelines func() []status.Live) {
	s := &server{reader: reader, pipelines: pipelines, monitor: &monitor{reader: reader}, short: newCache(), long: newCache(), scans: newCache()}
	for name, v := range map[string]view{
		"overview": overview, "domain": domain, "operation": operation, "release": release, "incident": incidentView,
	} {
		mux.Handle("GET /api/"+name, guarded(s.serve(v)))
	}
	mux.Handle("GET /api/workbook", guarded(s.serveWorkbook))
	mux.Handle("GET /api/status", guarded(s.status))
	mux.Handle("GET /assets/{file...}", guarded(func(w http.ResponseWriter, r *http.Request) { serveAsset(w, r, r.PathValue("file")) }))
	mux.Handle("GET /{$}", guarded(func(w http.ResponseWriter, r *http.Request) { serveAsset(w, r, "index.html") }))
}

// guarded lets the browser run nothing but our own files, should text from 1C ever reach the markup.
func guarded(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cache-Control", "no-store")
		next(w, r)
	}
}

func serveAsset(w http.ResponseWriter, r *http.Request, name string) {
	content, err := fs.ReadFile(assets, "assets/"+name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	if mediaType, known := mediaTypes[path.Ext(name)]; known {
		w.Header().Set("Content-Type", mediaType)
	}
	_, _ = w.Write(content) // the browser has gone
}

func (s *server) cacheFor(r *http.Request) *cache {
	params := r.URL.Query()
	f, err := parseFrame(params, time.UTC)
	long := err == nil && f.To.Sub(f.From) > longPeriod || r.URL.Path == "/api/release"
	switch {
	case params.Has("details"), long && (params.Has("user") || params.Has("client")):
		return s.scans
	case long:
		return s.long
	}
	return s.short
}

func (s *server) serve(v view) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		params := r.URL.Query()
		read, err := s.cacheFor(r).get(r.Context(), r.URL.Path+"?"+params.Encode(), func(ctx context.Context) (body []byte, err error) {
			ctx, cancel := context.WithTimeout(ctx, answerTimeout)
			defer cancel()
			err = s.reader.Do(ctx, func(db *clickhouse.DB) error {
				if s.short.wanted()+s.long.wanted()+s.scans.wanted() >= crowd {
					ctx = crowded(ctx, db)
				}
				answer, err := v(ctx, db, params)
				if err == nil {
					body, err = json.Marshal(answer)
				}
				return err
			})
			if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
				err = &problem{http.StatusGatewayTimeout, "too_slow", "not read in " + answerTimeout.String()}
			}
			return body, err
		})
		respond(w, read, err)
	}
}

// problem is an error that the page has words for.
type problem struct {
	status int
	Code   string `json:"code"`
	Detail string `json:"detail"`
}

func (p *problem) Error() string { return p.Detail }

func badRequest(detail string) error { return &problem{http.StatusBadRequest, "bad_request", detail} }

func problemOf(err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	if _, unknown := errors.AsType[*apdex.UnknownName](err); unknown {
		return &problem{http.StatusBadRequest, "bad_request", err.Error()}
	}
	if errors.Is(err, apdex.ErrNoTables) {
		return &problem{http.StatusServiceUnavailable, "no_tables", err.Error()}
	}
	return &problem{http.StatusBadGateway, "clickhouse", redact.Text(clickhouse.Explain(err).Error())}
}

// respond gives an answer's age rather than its time, since the browser's clock may be wrong.
func respond(w http.ResponseWriter, read reading, err error) {
	w.Header().Set("Content-Type", "application/json")
	if err != nil {
		p := problemOf(err)
		read.body, _ = json.Marshal(p) // strings only
		w.WriteHeader(p.status)
	} else {
		w.Header().Set("Age-Ms", strconv.FormatInt(time.Since(read.began).Milliseconds(), 10))
	}
	_, _ = w.Write(read.body) // the browser has gone
}
