package mssql_test

import (
	"testing"

	"github.com/microsoft/go-mssqldb/msdsn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
)

func TestPasswordsNeedNoEscaping(t *testing.T) {
	for _, password := range []string{`p@ss`, `p#ss`, `p;ss`, `p'ss`, `p"ss`, `"pass`, `p/s?s`, `p:ss`, `100%`, `p ss`, `пароль`, `@#;'"`, `a@b@c`, `a=b`, `{x`} {
		for _, dsn := range []string{
			"sqlserver://apdex:" + password + "@sql1:1444?database=orders",
			"Server=sql1,1444;User ID=apdex;Password=" + password + ";Database=orders",
			"Data Source=tcp:sql1,1444; Initial Catalog=orders; uid=apdex; pwd=" + password,
		} {
			config, err := mssql.ParseDSN(dsn)
			require.NoError(t, err, dsn)
			assert.Equal(t, []any{"sql1", uint64(1444), "orders", "apdex", password},
				[]any{config.Host, config.Port, config.Database, config.User, config.Password}, dsn)
		}
	}
}

func TestEscapedPasswordsAreReadToo(t *testing.T) {
	for dsn, password := range map[string]string{
		"sqlserver://apdex:p%40ss%23@sql1?database=orders":            "p@ss#",
		"sqlserver://sql1:1433?database=orders&password=a@b":          "a@b",
		"\ufeffSQLSERVER://u:p@sql1?database=orders&app+name=a@b\r\n": "p",
		`Server=sql1;Password="a;Database=""b"" ";Database=orders`:    `a;Database="b" `,
		`Server=sql1;Password='it''s';Database=orders;`:               "it's",
		`odbc:server=sql1;password={a;b}}};database=orders`:           "a;b}",
	} {
		config, err := mssql.ParseDSN(dsn)
		require.NoError(t, err, dsn)
		assert.Equal(t, []string{"sql1", "orders", password}, []string{config.Host, config.Database, config.Password}, dsn)
	}
}

func TestDomainUsersAndNamedInstancesAreWrittenAsOnWindows(t *testing.T) {
	for _, dsn := range []string{
		`sqlserver://CORP\apdex:x@sql1\ERP?database=Заказы&encrypt=true`,
		`sqlserver://CORP%5Capdex:x@sql1/ERP?database=Заказы&encrypt=true`,
		`Server=sql1\ERP;User ID=CORP\apdex;Password=x;Database=Заказы;Encrypt=True`,
	} {
		config, err := mssql.ParseDSN(dsn)
		require.NoError(t, err, dsn)
		assert.Equal(t, []string{"sql1", "ERP", `CORP\apdex`, "Заказы"}, []string{config.Host, config.Instance, config.User, config.Database}, dsn)
		assert.EqualValues(t, msdsn.EncryptionRequired, config.Encryption)
	}
}

func TestStringsFromMicrosoftsToolsMeanWhatTheyDoThere(t *testing.T) {
	for _, dsn := range []string{
		"Server=sql1:1444;Username=svc;Password=x;Trusted_Connection=False;Database=orders",
		"Server = TCP:sql1, 1444; User Id = svc; Password = x;; Initial Catalog = orders; ",
		`Data Source=sql1,1444;Initial Catalog=orders;Persist Security Info=True;User ID=svc;Password=x;Pooling=False;MultipleActiveResultSets=False;` +
			`Encrypt=Mandatory;Trust Server Certificate=False;Application Name="SQL Server Management Studio";Command Timeout=0;Authentication=Sql Password;Connect Timeout=30`,
		"Driver={ODBC Driver 18 for SQL Server};Server=sql1\\MSSQLSERVER,1444;Database=orders;Uid=svc;Pwd=x;MARS_Connection=yes",
		"Provider=MSOLEDBSQL;Data Source=sql1;Port=1444;Initial Catalog=orders;User ID=svc;Password=x;Integrated Security=false;;",
		"jdbc:sqlserver://sql1:1444;databaseName=orders;user=svc;password=x;loginTimeout=30",
		"sqlserver://sql1,1444?Initial+Catalog=orders&username=svc&pwd=x",
	} {
		config, err := mssql.ParseDSN(dsn)
		require.NoError(t, err, dsn)
		assert.Equal(t, []any{"sql1", "", uint64(1444), "orders", "svc", "x"},
			[]any{config.Host, config.Instance, config.Port, config.Database, config.User, config.Password}, dsn)
		assert.Zero(t, config.ConnTimeout, "a long statement is not cut short")
	}
	for server, host := range map[string]string{"(local)": "localhost", ".": "localhost", "::1": "::1", "[::1]:1433": "::1", "fe80::1,1433": "fe80::1"} {
		config, err := mssql.ParseDSN("Database=orders;ApplicationIntent=readonly;Server=" + server)
		require.NoError(t, err, server)
		assert.Equal(t, []any{host, true}, []any{config.Host, config.ReadOnlyIntent})
	}
}

func TestAFailoverPartnerIsWrittenAsAServerIs(t *testing.T) {
	for partner, port := range map[string]uint64{"sql2": 0, `sql2\erp`: 0, "tcp:sql2, 1444": 1444, "sql2:1444": 1444, `sql2\OTHER,1444`: 1444} {
		config, err := mssql.ParseDSN(`Server=sql1\ERP;Database=orders;Failover Partner=` + partner)
		require.NoError(t, err, partner)
		assert.Equal(t, []any{"sql2", port}, []any{config.FailOverPartner, config.FailOverPort}, partner)
	}
	_, err := mssql.ParseDSN(`Server=sql1\ERP;Database=orders;Failover Partner=sql2\OTHER`)
	require.ErrorContains(t, err, "setting Failover Partner")
}

func TestABadConnectionStringNamesTheFixAndNotThePassword(t *testing.T) {
	for dsn, fix := range map[string]string{
		"":                                    "write sqlserver://",
		"sqlserver://apdex:hunter2":           "write sqlserver://",
		"mssql://apdex:hunter2@sql1/orders":   "write sqlserver://",
		"sqlserver://apdex:hunter2@sql1/shop": "add ?database=NAME",
		"Server=sql1;Password=hunter2;Encript=true":                             `"Encript" is not known`,
		"sqlserver://apdex:hunter2@sql1?databse=orders":                         `"databse" is not known`,
		"Server=sql1;Password=hunter2;Authentication=Active Directory Password": "setting Authentication asks",
		`Server=(localdb)\MSSQLLocalDB;Password=hunter2`:                        "setting Server",
		`Server=np:sql1;Password=hunter2`:                                       "setting Server",
		"Server=sql1;Password=hunter2;Trusted_Connection=maybe":                 "Trusted_Connection",
		"Server=sql1;Password=hunter2;certificate=absent.crt":                   "absent.crt",
		"sqlserver://apdex:hunter2@sql1:99999?database=orders":                  "port",
	} {
		_, err := mssql.ParseDSN(dsn)
		require.ErrorContains(t, err, fix, dsn)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestNamesFromYAMLAreQuoted(t *testing.T) {
	for text, quoted := range map[string]string{
		"_InfoRg1":            "[dbo].[_InfoRg1]",
		"sales.Order Lines":   "[sales].[Order Lines]",
		"[a.b].[c]]; DROP d]": "[a.b].[c]]; DROP d]",
	} {
		name, err := mssql.ParseName(text)
		require.NoError(t, err)
		assert.Equal(t, quoted, name.Quoted())
	}
	for _, text := range []string{"", "db.dbo.t", "dbo.", "t]; DROP TABLE x"} {
		_, err := mssql.ParseName(text)
		assert.ErrorContains(t, err, "write schema.table", text)
	}
}
