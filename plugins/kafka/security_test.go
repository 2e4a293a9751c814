package kafka

import (
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// withTLS returns a broker's TLS for 127.0.0.1, and the setting that trusts it.
func withTLS() (kfake.Opt, string) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return kfake.TLS(&tls.Config{Certificates: server.TLS.Certificates}), fmt.Sprintf("tls: {enabled: true, root_cas: %q}", authority)
}

func login(mechanism, user, password string) string {
	return fmt.Sprintf("sasl: [{mechanism: %s, username: %s, password: %q}]", mechanism, user, password)
}

func TestEachSASLMechanismWorksOverTLS(t *testing.T) {
	t.Parallel()
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		t.Run(mechanism, func(t *testing.T) {
			t.Parallel()
			broker, trust := withTLS()
			c := newCluster(t, 1, broker, kfake.EnableSASL(), kfake.Superuser(mechanism, "apdex", "s3cret, =x"))
			sasl := login(mechanism, "apdex", "s3cret, =x")
			require.NoError(t, c.write(texts("hello"), "topic: events", trust, sasl))
			assert.Equal(t, []string{"hello"}, c.member(trust, sasl).drain(1))
		})
	}
}

func TestAWrongPasswordStopsThePipelineAndIsNotShown(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-256", "apdex", "right"))
	// Kafka answers a wrong password with this code, where kfake would hang up.
	c.ControlKey(int16(kmsg.SASLAuthenticate), func(request kmsg.Request) (kmsg.Response, error, bool) {
		c.KeepControl()
		response := request.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		response.ErrorCode = kerr.SaslAuthenticationFailed.Code
		return response, nil, true
	})
	err := c.member(login("SCRAM-SHA-256", "apdex", "s3cret")).failure()
	assert.ErrorContains(t, err, "check username and password")
	assert.NotContains(t, err.Error(), "s3cret")
}

func TestAMissingRightStopsThePipeline(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, kfake.EnableSASL(), kfake.EnableACLs(), kfake.User("PLAIN", "guest", "guest"))
	assert.ErrorContains(t, c.member(login("PLAIN", "guest", "guest")).failure(), "grant the user")
}

func TestAnUntrustedCertificateStopsThePipeline(t *testing.T) {
	t.Parallel()
	broker, _ := withTLS()
	assert.ErrorContains(t, newCluster(t, 1, broker).member("tls: {enabled: true}").failure(), "tls.root_cas_file")
}

func TestPlainTextToATLSListenerGetsAHint(t *testing.T) {
	t.Parallel()
	broker, _ := withTLS()
	assert.ErrorContains(t, newCluster(t, 1, broker).member().Connect(t.Context()), "tls")
}
