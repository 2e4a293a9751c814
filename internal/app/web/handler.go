package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"net/http"
	"net/http/pprof"
	"net/url"
	"slices"

	"github.com/apdex-stream/apdex-stream/internal/app/config"
	"github.com/apdex-stream/apdex-stream/internal/app/status"
)

// Routes is what the server serves.
type Routes struct {
	Version   string
	Pipelines func() []status.Live
	Metrics   http.Handler
	// Rest gets every other path.
	Rest http.Handler
}

// Handler serves the probes to anybody, and the rest to those whom the settings let in.
func Handler(settings config.HTTP, routes Routes) http.Handler {
	guarded := http.NewServeMux()
	guarded.Handle("/", routes.Rest)
	guarded.Handle("/metrics", routes.Metrics)
	guarded.HandleFunc("/version", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, map[string]string{"version": routes.Version})
	})
	if settings.DebugEndpoints {
		guarded.HandleFunc("/debug/pprof/", pprof.Index)
		guarded.HandleFunc("/debug/pprof/profile", pprof.Profile)
		guarded.HandleFunc("/debug/pprof/trace", pprof.Trace)
	}

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch allowed := allows(settings, r); {
		case r.URL.Path == "/ping":
			_, _ = w.Write([]byte("pong"))
		case r.URL.Path == "/ready":
			ready(w, routes.Pipelines(), allowed)
		case allowed:
			guarded.ServeHTTP(w, r)
		case settings.Password != "":
			w.Header().Set("WWW-Authenticate", `Basic realm="apdex-stream", charset="UTF-8"`)
			http.Error(w, "The user name and the password are http.username and http.password in config.yaml.", http.StatusUnauthorized)
		default:
			http.Error(w, "With no http.password, this server answers only as localhost or 127.0.0.1.", http.StatusForbidden)
		}
	})
}

func allows(settings config.HTTP, r *http.Request) bool {
	if settings.Password == "" {
		// Any web site can point a name of its own at 127.0.0.1, and have a browser read us under it.
		return config.IsLoopback((&url.URL{Host: r.Host}).Hostname())
	}
	username, password, _ := r.BasicAuth()
	given, wanted := sha256.Sum256([]byte(username+":"+password)), sha256.Sum256([]byte(settings.Username+":"+settings.Password))
	return subtle.ConstantTimeCompare(given[:], wanted[:]) == 1
}

// ready gives anybody the verdict. The reasons name servers and tables, so they need the password.
func ready(w http.ResponseWriter, pipelines []status.Live, withReasons bool) {
	var answer struct {
		Ready     bool          `json:"ready"`
		Pipelines []status.Live `json:"pipelines,omitempty"`
	}
	answer.Ready = len(pipelines) > 0 && !slices.ContainsFunc(pipelines, func(p status.Live) bool { return !p.Ready() })
	if withReasons {
		answer.Pipelines = pipelines
	}
	status := http.StatusServiceUnavailable
	if answer.Ready {
		status = http.StatusOK
	}
	writeJSON(w, status, answer)
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value)
}
