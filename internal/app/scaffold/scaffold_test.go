package scaffold

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/apdex-stream/apdex-stream/internal/onec/discover"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
)

func project(domain string) Project {
	return Project{Domain: domain, Base: discover.Template(), TimeZone: "UTC", Login: "reader", Dir: "."}
}

func rendered(t *testing.T, p Project) map[string]string {
	files, err := p.Files([]byte("{}"))
	require.NoError(t, err)
	texts := map[string]string{}
	for _, f := range files {
		texts[f.Path] = f.Content
	}
	return texts
}

func shipped(t *testing.T, path string) string {
	text, err := os.ReadFile(filepath.Join("..", "..", "..", path))
	require.NoError(t, err)
	return plain(string(text))
}

func TestTheTemplatesAgreeWithTheShippedFiles(t *testing.T) {
	p := project("payments")
	p.Kafka, p.Base.Measurements.Name, p.Base.Operations.Name = true, "_InfoRg4821", "_Reference58"
	files := rendered(t, p)
	require.Equal(t, shipped(t, "config.yaml"), plain(files["config.yaml"]))
	require.JSONEq(t, shipped(t, "deploy/debezium/payments-sqlserver.json"), files["debezium/payments.json"])

	var want, got struct{ Input, Output any }
	require.NoError(t, yaml.Unmarshal([]byte(shipped(t, "pipelines/payments.yaml")), &want))
	require.NoError(t, yaml.Unmarshal([]byte(files["pipelines/payments.yaml"]), &got))
	require.Equal(t, want, got)
}

func TestNamesStayTextInEveryFile(t *testing.T) {
	p := project("null")
	p.Base.Database, p.Base.Measurements.Object, p.Base.Measurements.Schema = "База\ninput: 1", "a\u2028b: ${X}", `my.schema: "x"`
	var file struct {
		Input struct {
			CDC struct {
				Tables []string
				Key    string `yaml:"checkpoint_key"`
			} `yaml:"mssql_cdc"`
		}
	}
	text := rendered(t, p)["pipelines/null.yaml"]
	require.NoError(t, yaml.Unmarshal([]byte(text), &file))
	require.Equal(t, "null", file.Input.CDC.Key)
	require.Equal(t, `[my.schema: "x"]._InfoRg0`, file.Input.CDC.Tables[0])
	require.NotContains(t, text, "${X}")

	p.Kafka = true
	require.True(t, json.Valid([]byte(rendered(t, p)["debezium/null.json"])))
}

func TestADomainMustSuitFilesAndVariables(t *testing.T) {
	require.NoError(t, CheckDomain("trade-11_a"))
	for _, name := range []string{"", "заказы", "../x", "1c", "a b", "a\n", "x_benthos_test", strings.Repeat("a", 64)} {
		require.ErrorContains(t, CheckDomain(name), "such as orders", name)
	}
}

func TestNothingIsOverwrittenOrHalfWritten(t *testing.T) {
	dir := t.TempDir()
	at := func(name string) string { return filepath.Join(dir, name) }
	require.NoError(t, os.WriteFile(at("config.yaml"), []byte("mine"), 0o600))
	require.NoError(t, os.WriteFile(at("same.yaml"), []byte("\ufeffa\r\nb\r\n"), 0o600))
	files := []File{{"sql/new.sql", "new", false}, {"same.yaml", "a\nb\n", false}, {"config.yaml", "default", true}}

	_, _, err := Write(dir, append(files, File{"same.yaml", "other", false}))
	require.ErrorContains(t, err, at("same.yaml"))
	require.NoDirExists(t, at("sql"))

	written, kept, err := Write(dir, files)
	require.NoError(t, err)
	require.Equal(t, []string{at("sql/new.sql")}, written)
	require.Equal(t, []string{at("same.yaml"), at("config.yaml")}, kept)
	config, err := os.ReadFile(at("config.yaml"))
	require.NoError(t, err)
	require.Equal(t, "mine", string(config))
}

func TestTheNextStepsSuitTheShell(t *testing.T) {
	p := project("trade-11")
	p.Base.Database, p.Template, p.Exported = "O'Neil", false, true
	var err error
	p.Connection, err = mssql.ParseDSN(`Server=host\sql;Database=x;User ID=sa;Password=secret;Encrypt=true`)
	require.NoError(t, err)
	unix, err := p.Next()
	require.NoError(t, err)
	require.Contains(t, unix, `TRADE_11_MSSQL_DSN=Server=host\sql;Database="O'Neil";encrypt=true;User ID=reader;Password=PASSWORD`)
	require.Contains(t, unix, "unset TRADE_11_MSSQL_DSN")
	require.NotContains(t, unix, "CLICKHOUSE_DSN")

	p.Windows = true
	windows, err := p.Next()
	require.NoError(t, err)
	require.Contains(t, windows, "Remove-Item Env:TRADE_11_MSSQL_DSN")
	require.Contains(t, windows, `sql\trade-11\enable.sql`)
	require.Contains(t, windows, "CLICKHOUSE_DSN=")

	p.Login, p.Base.Database, p.Kafka = `NT SERVICE\apdex-stream`, "a;b", true
	require.Equal(t, `Server=host\sql;Database="a;b";encrypt=true`, p.DSN())
	require.Contains(t, rendered(t, p)["debezium/trade-11.json"], `"database.instance": "sql",`)
}

func TestAZoneIsNamedFromItsOffsets(t *testing.T) {
	paris, err := time.LoadLocation("Europe/Paris")
	require.NoError(t, err)
	require.Equal(t, "Europe/Moscow", zoneLike(time.FixedZone("RTZ 2", 3*3600), 2026, "", "nonsense"))
	require.Equal(t, "Europe/Minsk", zoneLike(time.FixedZone("", 3*3600), 2026, "Asia/Tokyo", "Europe/Minsk"))
	require.Equal(t, "Europe/Berlin", zoneLike(paris, 2026))
	require.Equal(t, "UTC", zoneLike(time.FixedZone("", 1234), 2026))
}
