package standin_test

import (
	"context"
	"database/sql"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/tests/standin"
)

func connect(t *testing.T, dsn string) *sql.DB {
	t.Helper()
	db, err := sql.Open("sqlserver", dsn)
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func TestSQLAndNTLMLoginsCheckThePassword(t *testing.T) {
	src := standin.NewStandIn(t)
	for user, scheme := range map[string]string{"reader": "SQL", `CORP\Читатель`: "NTLM"} {
		src.Control().Server.AddLogin(user, "пароль@1")
		requireNumber(t, 18456, connect(t, src.DSNAs(user, "пароль@1")).Ping())
		src.Exec("CREATE USER [" + user + "]")

		got, err := rows(connect(t, src.DSNAs(user, "пароль@1")), "SELECT SUSER_SNAME(), CONNECTIONPROPERTY('auth_scheme')")
		require.NoError(t, err)
		require.Equal(t, []string{user + " " + scheme}, got)
		requireNumber(t, 18456, connect(t, src.DSNAs(user, "пароль@2")).Ping())
	}
}

func TestEveryEncryptionModeConnects(t *testing.T) {
	src := standin.NewStandIn(t)
	certificate := filepath.Join(t.TempDir(), "server.pem")
	require.NoError(t, os.WriteFile(certificate, src.Control().Server.CertificatePEM(), 0o600))
	for mode, encrypted := range map[string]string{"disable": "FALSE", "false": "FALSE", "true": "TRUE", "strict": "TRUE"} {
		db := connect(t, src.DSN()+"&encrypt="+mode+"&certificate="+url.QueryEscape(certificate))
		got, err := rows(db, "SELECT encrypt_option FROM sys.dm_exec_connections")
		require.NoError(t, err, mode)
		require.Equal(t, []string{encrypted}, got, mode)
	}
	require.ErrorContains(t, connect(t, src.DSN()+"&encrypt=true").Ping(), "certificate")
	require.Equal(t, []string{"TRUE"}, query(t, standin.NewStandIn(t, standin.RequireTLS()), "SELECT encrypt_option FROM sys.dm_exec_connections"))
}

func TestRightsAreCheckedAndLostWithTheTable(t *testing.T) {
	src := standin.NewStandIn(t, standin.Russian())
	src.Exec(shop + `CREATE LOGIN reader WITH PASSWORD = 'p'; CREATE USER reader FOR LOGIN reader;
		CREATE ROLE readers; ALTER ROLE readers ADD MEMBER reader; GRANT SELECT ON dbo.goods TO readers`)
	reader := connect(t, src.DSNAs("reader", "p"))

	got, err := rows(reader, "SELECT name, (SELECT COUNT(*) FROM goods) FROM sys.tables")
	require.NoError(t, err)
	require.Equal(t, []string{"goods 4"}, got)

	src.Control().Restructure("dbo.goods")
	_, err = rows(reader, "SELECT * FROM goods")
	requireNumber(t, 229, err)
	require.ErrorContains(t, err, "Запрещено")

	src.Exec("GRANT SELECT ON SCHEMA::dbo TO reader; DENY SELECT ON kinds TO readers")
	_, err = rows(reader, "SELECT * FROM goods")
	require.NoError(t, err)
	_, err = rows(reader, "SELECT * FROM kinds")
	requireNumber(t, 229, err)
}

func TestFaultsStrikeOnceInTheMiddleOfAResult(t *testing.T) {
	src := standin.NewStandIn(t)
	src.Exec(shop)
	server := src.Control().Server
	const all = "SELECT id FROM goods ORDER BY id"

	server.Inject(standin.Fault{Table: "dbo.goods", Skip: 1, AfterRows: 2, Error: 1205})
	require.Len(t, query(t, src, all), 4)
	got, err := rows(src.SQL, all)
	requireNumber(t, 1205, err)
	require.Equal(t, []string{"1", "2"}, got)

	server.Inject(standin.Fault{Table: "*ods", AfterRows: 3, Cut: true})
	got, err = rows(src.SQL, all)
	require.Error(t, err)
	require.Len(t, got, 3)

	before := server.Statements()
	server.Inject(standin.Fault{Before: func() { src.Exec("DELETE goods WHERE id > 1") }})
	require.Equal(t, []string{"1"}, query(t, src, all))
	require.Equal(t, before+2, server.Statements())
}

func TestACancelledStatementLeavesItsConnectionUsable(t *testing.T) {
	src := standin.NewStandIn(t)
	conn, err := src.SQL.Conn(t.Context())
	require.NoError(t, err)
	defer func() { _ = conn.Close() }()

	ctx, cancel := context.WithCancel(t.Context())
	src.Control().Server.Inject(standin.Fault{Before: cancel, Hang: true})
	var n int
	require.ErrorIs(t, conn.QueryRowContext(ctx, "SELECT 1").Scan(&n), context.Canceled)
	require.NoError(t, conn.QueryRowContext(t.Context(), "SELECT 2").Scan(&n))
	require.Equal(t, 2, n)
}
