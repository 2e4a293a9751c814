package mssql

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzAQuotedNameIsReadBackWhole(f *testing.F) {
	f.Add("dbo", "_InfoRg1")
	f.Add("a.b", "c]]d [e")
	f.Fuzz(func(t *testing.T, schema, table string) {
		if name, err := ParseName(Quote(schema) + "." + Quote(table)); err == nil {
			require.Equal(t, Name{Schema: schema, Table: table}, name)
		}
	})
}

func FuzzAConnectionStringGivesSettingsOrAnError(f *testing.F) {
	for _, seed := range []string{`Server=sql1\ERP,1433;Database=a;User ID=b;Password="c;d=e"`, "sqlserver://a:b%25@h:1?database=c", "jdbc:sqlserver://h;databaseName=a;password={a}}b}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := ParseDSN(text); err != nil {
			require.NotEmpty(t, err.Error())
		}
	})
}
