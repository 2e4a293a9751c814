package mssql

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAFailedHandshakeIsNotBlamedOnTheFirewall(t *testing.T) {
	old := errors.New("TLS Handshake failed: tls: server selected unsupported protocol version 301")
	assert.Contains(t, ConnectionFix(old), "tlsmin=1.0")
	assert.Equal(t, Transient, Classify(old))

	unknown := errors.New("TLS Handshake failed: tls: failed to verify certificate: x509: certificate signed by unknown authority")
	assert.Contains(t, ConnectionFix(unknown), "certificate=FILE")
}
