package mssql_test

import (
	"context"
	"database/sql"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	driver "github.com/microsoft/go-mssqldb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/tests/standin"
)

// detour leads every host name to the stand-in, with no look-up.
type detour string

func (d detour) DialContext(ctx context.Context, network, _ string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, network, string(d))
}

func (d detour) HostName() string { return string(d) }

func TestAllIsEncryptedAndACertificateIsCheckedOffLoopback(t *testing.T) {
	source := standin.NewStandIn(t)
	server := source.Control().Server
	encryption := func(dsn string) (option string, _ error) {
		config, err := mssql.ParseDSN(dsn)
		require.NoError(t, err)
		connector := driver.NewConnectorConfig(config)
		connector.Dialer = detour(server.Address())
		db := sql.OpenDB(connector)
		defer func() { _ = db.Close() }()
		err = db.QueryRow("SELECT encrypt_option FROM sys.dm_exec_connections").Scan(&option)
		return option, err
	}
	block, _ := pem.Decode(server.CertificatePEM())
	authority := filepath.Join(t.TempDir(), "authority.cer")
	require.NoError(t, os.WriteFile(authority, block.Bytes, 0o600))
	remote := strings.Replace(source.DSN(), "127.0.0.1", "sql1.invalid", 1)

	for dsn, want := range map[string]string{
		source.DSN():                            "TRUE",
		remote + "&TrustServerCertificate=true": "TRUE",
		remote + "&HostNameInCertificate=localhost&certificate=" + authority: "TRUE",
		remote + "&Encrypt=False": "FALSE",
	} {
		got, err := encryption(dsn)
		require.NoError(t, err, dsn)
		assert.Equal(t, want, got, dsn)
		config, _ := mssql.ParseDSN(dsn)
		assert.Equal(t, want == "FALSE", mssql.Exposed(config), dsn)
	}
	for _, dsn := range []string{remote, remote + "&certificate=" + authority, source.DSN() + "&encrypt=true"} {
		_, err := encryption(dsn)
		require.Error(t, err, dsn)
		assert.Regexp(t, "certificate=FILE.*TrustServerCertificate=true", mssql.ConnectionFix(err))
	}
}
