package clickhouse

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAPasswordWorksAsTypedOrEncodedAndIsNeverShown(t *testing.T) {
	for _, password := range []string{"secret", "se@cret", "se#cret", "se/cr?et", "se;cr'e\"t", "se:cret", "100%secret", "se?a=b@cret", "пароль secret"} {
		for _, written := range []string{password, url.PathEscape(password)} {
			config := Config{DSN: "clickhouse://ops:" + written + "@db1,db2:9001/stats?dial_timeout=3s\r\n"}
			a, err := parseDSN(config.DSN)
			require.NoError(t, err, written)
			require.Equal(t, password, a.options.Auth.Password)
			require.Equal(t, "clickhouse://ops@db1:9000,db2:9001/stats", config.String())
		}
	}
}

func TestAnAddressGetsItsDefaults(t *testing.T) {
	for dsn, shown := range map[string]string{
		"":                                  "local:data",
		"local:/var/lib/apdex":              "local:/var/lib/apdex",
		"clickhouse://db":                   "clickhouse://db:9000/apdex",
		"clickhouse://db?secure=true":       "clickhouse://db:9440/apdex",
		"http://[::1]/":                     "http://[::1]:8123/apdex",
		"clickhouse://db/apdex/":            "clickhouse://db:9000/apdex",
		"http://db/x//?compress=none":       "http://db:8123/x",
		"LOCAL: data":                       "local:data",
		"https://db/x":                      "https://db:8443/x",
		"http://db?username=u&password=a@b": "http://u@db:8123/apdex",
	} {
		require.Equal(t, shown, Config{DSN: dsn}.String())
	}
}

func TestAWrongAddressIsRefusedWithoutBeingRepeated(t *testing.T) {
	for _, dsn := range []string{"local:", "ops:secret@db", "sqlserver://ops:secret@db", "clickhouse://ops:secret", "http://ops:secret@db?secure=true", "https://ops:secret@db?tls_ca_file=missing.pem",
		"clickhouse://ops:secret@db/apdex # prod", "clickhouse://db/apdex#x", "clickhouse://db/apdex/measurements", "clickhouse://db/apdex;",
		"clickhouse://db/apdex&password=secret", `clickhouse://db/apdex"`, "local:data # here", "local:data?db=x", "local://data",
		"clickhouse://db/apdex?database=other",
	} {
		err := Config{DSN: dsn}.Validate()
		require.ErrorIs(t, err, ErrDSN, dsn)
		require.NotContains(t, err.Error()+Config{DSN: dsn}.String(), "secret")
	}
}
