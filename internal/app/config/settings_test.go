package config_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/app/config"
	"github.com/apdex-stream/apdex-stream/tests/harness"
)

func TestTheShippedFileHoldsTheDefaults(t *testing.T) {
	for _, dsn := range []string{"", "clickhouse://u:it's#1@127.0.0.1"} {
		t.Setenv("CLICKHOUSE_DSN", dsn)
		s, err := config.Load(harness.Root("config.yaml"))
		require.NoError(t, err)
		s.Path = ""
		require.Equal(t, config.Defaults(), s)
	}
}

func TestOnlyTheDefaultFileMayBeMissing(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("CLICKHOUSE_DSN", "")
	t.Setenv("APDEX_HTTP_ADDRESS", "")
	s, err := config.Load("")
	require.NoError(t, err)
	require.Equal(t, "127.0.0.1:4195", s.HTTP.Address)
	require.Equal(t, "local:data", s.ClickHouse.DSN)

	_, err = config.Load("config.yaml")
	require.ErrorIs(t, err, os.ErrNotExist)
}

func TestEveryMistakeIsReportedWithItsLine(t *testing.T) {
	_, err := config.Load(harness.WriteFile(t, t.TempDir(), "config.yaml",
		"http:\n  adress: x\n  address: '4195'\nlogger:\n  level: loud\ninput: {}\nclickhouse:\n  dsn: mysql://127.0.0.1\n"))
	for _, want := range []string{
		":2: http.adress is not a setting", `:3: http.address: "4195" is not host:port`, ":5: logger.level",
		":6: input is not a setting", ":8: clickhouse.dsn",
	} {
		require.ErrorContains(t, err, want)
	}
}

func TestAnAddressBeyondLoopbackNeedsAPassword(t *testing.T) {
	for _, address := range []string{"127.0.0.1:1", "localhost:1", "[::1]:1"} {
		require.NoError(t, config.HTTP{Enabled: true, Address: address}.Check())
	}
	for _, address := range []string{":1", "0.0.0.0:1", "[::]:1", "apdex.example:1"} {
		require.ErrorContains(t, config.HTTP{Enabled: true, Address: address}.Check(), "set http.password")
		require.NoError(t, config.HTTP{Enabled: true, Address: address, Password: "x"}.Check())
	}
}

func TestTheLogHidesPasswordsInMessagesAndFields(t *testing.T) {
	t.Setenv("APDEX_HTTP_PASSWORD", `qu"ote\d`)
	config := config.Defaults().Logger
	config.Format, config.AddTimestamp = "json", false
	var out bytes.Buffer
	log, err := config.Open(&out)
	require.NoError(t, err)

	log.Debug("below the level")
	log.With("dsn", "sqlserver://sa:x@h").Warn(`tried qu"ote\d`, "error", errors.New("password=x"))
	require.JSONEq(t, `{"level":"warn","msg":"tried ***","dsn":"sqlserver://sa:***@h","error":"password=***"}`, out.String())
}

func TestTheLogCanGoToAFile(t *testing.T) {
	for _, rotate := range []bool{false, true} {
		path := filepath.Join(t.TempDir(), "a.log")
		log, err := config.Logger{Level: "INFO", File: config.LogFile{Path: path, Rotate: rotate}}.Open(nil)
		require.NoError(t, err)
		log.Info("hello")
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, "level=info msg=hello\n", string(text))
	}
}

func TestTheDefaultFileIsFoundUnderTheNamesThatPeopleGiveIt(t *testing.T) {
	for _, name := range []string{"config.yml", "Config.yaml", "config.yaml.txt"} {
		t.Chdir(t.TempDir())
		harness.WriteFile(t, ".", name, "clickhouse: {dsn: 'local:elsewhere'}\nverify: {window: 2д}\n")
		s, err := config.Load("")
		require.NoError(t, err)
		require.Equal(t, "local:elsewhere", s.ClickHouse.DSN)
		require.Equal(t, 48.0, s.Verify.Window.Hours())
	}
	harness.WriteFile(t, ".", "config.yml", "")
	_, err := config.Load("")
	require.ErrorContains(t, err, "config.yaml.txt and config.yml: keep one")
}
