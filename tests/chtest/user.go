package chtest

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"
)

// withSQLUsers lets a server run CREATE USER.
const withSQLUsers = "<clickhouse><user_directories><memory/></user_directories></clickhouse>"

// UserPassword is the password of every user that AsUser creates.
const UserPassword = "Limited-pass-1"

// AsUser returns dsn for a new user who has only the given privileges, on that database alone.
func AsUser(t testing.TB, dsn, privileges string) string {
	t.Helper()
	db := Connect(t, dsn)
	name := db.Database
	require.NoError(t, db.Exec(t.Context(), "CREATE USER "+name+" IDENTIFIED BY '"+UserPassword+"'"))
	require.NoError(t, db.Exec(t.Context(), "GRANT "+privileges+" ON "+name+".* TO "+name))
	address, err := url.Parse(dsn)
	require.NoError(t, err)
	address.User = url.UserPassword(name, UserPassword)
	return address.String()
}
