package redact_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/apdex-stream/apdex-stream/internal/redact"
)

func TestPasswordsInConnectionStringsAreHiddenInFreeText(t *testing.T) {
	for text, want := range map[string]string{
		`parse "sqlserver://sa:p@ss#1@sql01?database=x": bad`: `parse "sqlserver://sa:***@sql01?database=x": bad`,
		`server=a;Password={x;y}};z};database=b`:              `server=a;Password=***;database=b`,
		`server=a;pwd="x;""y";database=b`:                     `server=a;pwd=***;database=b`,
		`https://ch:8443/apdex?password=abc&secure=true`:      `https://ch:8443/apdex?password=***&secure=true`,
		`dial clickhouse://ch:9000/apdex: refused`:            `dial clickhouse://ch:9000/apdex: refused`,
	} {
		assert.Equal(t, want, redact.Text(text))
	}
}

func TestARememberedPasswordIsHiddenWhereverADriverQuotesIt(t *testing.T) {
	redact.RememberDSN(`sqlserver://sa:two "words"@sql01`)
	redact.RememberDSN(`clickhouse://u:es%40caped@ch`)

	assert.Equal(t, `invalid port "***"`, redact.Text(fmt.Sprintf("invalid port %q", `two "words"`)))
	assert.Equal(t, "login with *** failed", redact.Text("login with es@caped failed"))
}

func TestAShortPasswordGarblesNoMessageYetLeavesNoDSN(t *testing.T) {
	redact.RememberDSN("server=a;password=e s")

	assert.Equal(t, "the server", redact.Text("the server"))
	assert.Equal(t, "server=a;password=***", redact.DSN("server=a;password=e s"))
}
