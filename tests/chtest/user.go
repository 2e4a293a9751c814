package chtest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// LimitedPassword is the password of the user that Limited creates.
const LimitedPassword = "Limited-pass-1"

const limitedUser = `<clickhouse><users><limited>
	<password>%s</password><profile>default</profile><quota>default</quota>
	<grants><query>GRANT %s</query></grants>
</limited></users></clickhouse>`

// Limited returns the address of the database apdex for a user who has only the given grants. The
// server is the test's own, since the embedded one reads its users only from files, at its start.
func Limited(t testing.TB, grants ...string) string {
	t.Helper()
	s := NewServer(t)
	require.NoError(t, Connect(t, s.DSN("apdex")).Ping(t.Context()))
	users := filepath.Join(s.Dir, "users.d")
	require.NoError(t, os.MkdirAll(users, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(users, "limited.xml"), fmt.Appendf(nil, limitedUser, LimitedPassword, strings.Join(grants, "</query><query>GRANT ")), 0o600))
	s.Kill(t)
	s.Restart(t)
	return fmt.Sprintf("clickhouse://limited:%s@%s/apdex", LimitedPassword, s.Endpoint.TCP())
}
