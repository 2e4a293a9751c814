package page

import (
	"bytes"
	"context"
	"mime"
	"net/http"
	"net/url"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/apdex/report"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// serveWorkbook sends a domain's period beside the one before it, for Excel.
func (s *server) serveWorkbook(w http.ResponseWriter, r *http.Request) {
	params := r.URL.Query()
	read, err := s.scans.get(r.Context(), r.URL.Path+"?"+params.Encode(), func(ctx context.Context) ([]byte, error) {
		ctx, cancel := context.WithTimeout(ctx, 5*answerTimeout)
		defer cancel()
		var file bytes.Buffer
		err := s.reader.Do(ctx, func(db *clickhouse.DB) error {
			book, err := workbook(ctx, db, params)
			if err != nil {
				return err
			}
			return book.Write(&file, params.Get("lang") == "ru")
		})
		return file.Bytes(), err
	})
	if err != nil {
		respond(w, read, err)
		return
	}
	w.Header().Set("Content-Type", report.WorkbookType)
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": "apdex-" + params.Get("domain") + ".xlsx"}))
	_, _ = w.Write(read.body) // the browser has gone
}

func workbook(ctx context.Context, db *clickhouse.DB, params url.Values) (*report.Workbook, error) {
	s, err := parseScope(ctx, db, params)
	if err != nil {
		return nil, err
	}
	s.query.Operations = params["operation"]
	request, err := report.Parse(report.Options{
		From: s.Frame.From.Format(time.RFC3339), To: s.Frame.To.Format(time.RFC3339), Baseline: "previous", Filter: s.query.Filter,
		Targets: params.Get("targets"), Hours: params.Get("hours"), Days: params.Get("days"),
	}, time.Now())
	if err != nil {
		return nil, badRequest(err.Error())
	}
	return request.Workbook(ctx, db, (*report.Request).StoredIncidents)
}
