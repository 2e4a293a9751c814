package web_test

import (
	"crypto/x509"
	"encoding/pem"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/app/config"
	"github.com/apdex-stream/apdex-stream/internal/app/status"
	"github.com/apdex-stream/apdex-stream/internal/app/web"
	"github.com/apdex-stream/apdex-stream/tests/harness"
)

func ask(config config.HTTP, url string, credentials ...string) *httptest.ResponseRecorder {
	ok := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
	handler := web.Handler(config, web.Routes{Metrics: ok, Rest: ok, Pipelines: func() []status.Live {
		return []status.Live{{Name: "orders", State: status.Failed, Error: "no table"}}
	}})
	request, response := httptest.NewRequest(http.MethodGet, url, nil), httptest.NewRecorder()
	if credentials != nil {
		request.SetBasicAuth(credentials[0], credentials[1])
	}
	handler.ServeHTTP(response, request)
	return response
}

func TestThePasswordGuardsAllButTheProbes(t *testing.T) {
	config := config.HTTP{Username: "admin", Password: "па:роль"}
	for _, path := range []string{"/", "/api/scores", "/metrics", "/version"} {
		require.Equal(t, http.StatusUnauthorized, ask(config, path).Code)
		require.Equal(t, http.StatusUnauthorized, ask(config, path, "admin", "wrong").Code)
		require.Equal(t, http.StatusUnauthorized, ask(config, path, "other", "па:роль").Code)
		require.Equal(t, http.StatusOK, ask(config, path, "admin", "па:роль").Code)
	}
	require.Equal(t, http.StatusOK, ask(config, "/ping").Code)

	probe := ask(config, "/ready")
	require.Equal(t, http.StatusServiceUnavailable, probe.Code)
	require.JSONEq(t, `{"ready":false}`, probe.Body.String())
	require.JSONEq(t, `{"ready":false,"pipelines":[{"name":"orders","state":"failed","error":"no table"}]}`,
		ask(config, "/ready", "admin", "па:роль").Body.String())
}

func TestWithNoPasswordOnlyLoopbackNamesAreServed(t *testing.T) {
	for url, want := range map[string]int{
		"http://127.0.0.1:4195/": http.StatusOK, "http://localhost/": http.StatusOK, "http://[::1]:4195/": http.StatusOK,
		"http://other.example:4195/": http.StatusForbidden, "http://other.example:4195/ping": http.StatusOK,
	} {
		require.Equal(t, want, ask(config.HTTP{}, url).Code, url)
	}
}

func TestACertificateTurnsOnTLS(t *testing.T) {
	donor := httptest.NewTLSServer(nil)
	defer donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	write := func(kind string, der []byte) string {
		return harness.WriteFile(t, t.TempDir(), "a.pem", string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	config := config.HTTP{
		Enabled: true, Address: harness.FreeAddress(t),
		CertFile: write("CERTIFICATE", donor.Certificate().Raw), KeyFile: write("PRIVATE KEY", key),
	}
	require.NoError(t, web.Start(t.Context(), config, web.Handler(config, web.Routes{
		Metrics: http.NotFoundHandler(), Rest: http.NotFoundHandler(),
	}), slog.New(slog.DiscardHandler)))

	response, err := donor.Client().Get("https://" + config.Address + "/ping")
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.Equal(t, http.StatusOK, response.StatusCode)
}
