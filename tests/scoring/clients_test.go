package scoring

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/apdex/report"
	"github.com/apdex-stream/apdex-stream/internal/app/status"
	"github.com/apdex-stream/apdex-stream/internal/app/web/page"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// object is a row of a report, or an answer of the page, as its JSON reads.
type object = map[string]any

func (w *world) print(options report.Options, formatName string) string {
	w.t.Helper()
	request, err := report.Parse(options, time.Now())
	require.NoError(w.t, err)
	table, err := request.Run(w.t.Context(), w.db)
	require.NoError(w.t, err)
	format, err := report.ParseFormat(formatName)
	require.NoError(w.t, err)
	var out bytes.Buffer
	require.NoError(w.t, format(&out, table))
	return out.String()
}

func (w *world) report(options report.Options) (rows []object) {
	w.t.Helper()
	require.NoError(w.t, json.Unmarshal([]byte(w.print(options, "json")), &rows))
	return rows
}

func (w *world) reader() *clickhouse.Link {
	reader := clickhouse.NewReader(clickhouse.Config{DSN: w.dsn})
	w.t.Cleanup(reader.Close)
	return reader
}

// page asks a page that has nothing cached, and returns the status.
func (w *world) page(address string, answer any, own ...status.Live) int {
	w.t.Helper()
	mux, response := http.NewServeMux(), httptest.NewRecorder()
	page.Mount(mux, w.reader(), func() []status.Live { return own })
	mux.ServeHTTP(response, httptest.NewRequestWithContext(w.t.Context(), http.MethodGet, address, nil))
	require.NoError(w.t, json.Unmarshal(response.Body.Bytes(), answer), response.Body.String())
	return response.Code
}
