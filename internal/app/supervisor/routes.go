package supervisor

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"

	"github.com/apdex-stream/apdex-stream/internal/app/status"
)

const readyPath = "/ready"

// routes collects the endpoints that a stream and its components register.
type routes struct {
	// started is closed once the stream can be stopped. Its last step before that is to register
	// readyPath, and Benthos gives no other sign.
	started chan struct{}

	mu       sync.Mutex
	handlers map[string]http.HandlerFunc
}

func newRoutes() *routes {
	return &routes{started: make(chan struct{}), handlers: map[string]http.HandlerFunc{}}
}

// HandleFunc implements service.HTTPMultiplexer.
func (r *routes) HandleFunc(path string, handler func(http.ResponseWriter, *http.Request)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if path == readyPath && r.handlers[path] == nil {
		close(r.started)
	}
	r.handlers[path] = handler
}

// find returns the handler of a path, or of its longest prefix that ends in a slash, or nil.
func (r *routes) find(path string) http.HandlerFunc {
	r.mu.Lock()
	defer r.mu.Unlock()
	for ; path != ""; path = path[:strings.LastIndexByte(path[:len(path)-1], '/')+1] {
		if handler := r.handlers[path]; handler != nil {
			return handler
		}
	}
	return nil
}

// connection asks the stream's readiness endpoint, the only view of its connections that it offers.
func (r *routes) connection() (state status.LiveState, reason string) {
	select {
	case <-r.started:
	default:
		return status.Connecting, ""
	}
	response := httptest.NewRecorder()
	r.find(readyPath)(response, &http.Request{Method: http.MethodGet})
	if response.Code == http.StatusOK {
		return status.Running, ""
	}
	var answer struct {
		Statuses []struct {
			Path      string `json:"path"`
			Connected bool   `json:"connected"`
			Error     string `json:"error"`
		} `json:"statuses"`
	}
	_ = json.Unmarshal(response.Body.Bytes(), &answer)
	var reasons []string
	for _, s := range answer.Statuses {
		if !s.Connected && s.Error != "" {
			reasons = append(reasons, s.Path+": "+s.Error)
		}
	}
	return status.Connecting, strings.Join(reasons, "; ")
}
