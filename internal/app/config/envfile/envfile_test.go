package envfile_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/app/config/envfile"
	"github.com/apdex-stream/apdex-stream/tests/harness"
)

func TestAValueIsTheRestOfItsLine(t *testing.T) {
	want := map[string]string{"ENV_A": `server=h\SQL;password=a#b $c'd`, "ENV_B": " spaced ", "ENV_C": `"half`, "ENV_D": ""}
	for name := range want {
		t.Setenv(name, "old")
	}
	path := harness.WriteFile(t, t.TempDir(), "secrets.env",
		"\uFEFFENV_A=server=h\\SQL;password=a#b $c'd\r\n\r\n# note\r\nexport ENV_B = ' spaced '\r\nENV_C=\"half\r\nENV_D=")

	require.NoError(t, envfile.ApplyOver("", path))
	for name, value := range want {
		require.Equal(t, value, os.Getenv(name))
	}
}

func TestABadLineIsLocatedButNotQuoted(t *testing.T) {
	path := harness.WriteFile(t, t.TempDir(), "secrets.env", "# note\nrest of a password\n")
	require.EqualError(t, envfile.ApplyOver("", path), path+":2: expected NAME=value")
}

func TestACommentIsCutOnlyWhereItCannotBeAPartOfASecret(t *testing.T) {
	t.Setenv("ENV_A", "")
	for line, want := range map[string]string{
		"clickhouse://u:p#1@db:9000/apdex # prod":  "clickhouse://u:p#1@db:9000/apdex",
		"clickhouse://db/apdex\t#prod":             "clickhouse://db/apdex",
		"clickhouse://u:p #1@db/apdex # a@b":       "clickhouse://u:p #1@db/apdex",
		"local:data # here":                        "local:data",
		"127.0.0.1:4195 # page":                    "127.0.0.1:4195",
		"Server=h;Password=a #b;Database=d # main": "Server=h;Password=a #b;Database=d",
		`"a # b" # it's "quoted"`:                  "a # b",
		"#1pa$s #2":                                "#1pa$s #2",
	} {
		require.NoError(t, envfile.ApplyOver("", harness.WriteFile(t, t.TempDir(), "a.env", "ENV_A="+line)), line)
		require.Equal(t, want, os.Getenv("ENV_A"))
	}
	for _, line := range []string{"secret # old", "Server=h;Password=secret # old", " # none"} {
		err := envfile.ApplyOver("", harness.WriteFile(t, t.TempDir(), "a.env", "ENV_A="+line))
		require.ErrorContains(t, err, "a.env:1: ENV_A: the # may be", line)
	}
}

func TestTheBaseFileYieldsToTheEnvironmentAndIsReadAgain(t *testing.T) {
	t.Setenv("ENV_A", "exported")
	t.Setenv("ENV_B", "")
	t.Setenv("ENV_C", "")
	dir := t.TempDir()
	named := harness.WriteFile(t, dir, "named.env", "ENV_C=named")
	require.NoError(t, envfile.ApplyOver(dir+"/missing.env"))
	for _, edition := range []string{"first", "second"} {
		base := harness.WriteFile(t, dir, envfile.Secrets, "ENV_A=base\nENV_C=base\nENV_B="+edition)
		require.NoError(t, envfile.ApplyOver(base, named))
		require.Equal(t, []string{"exported", edition, "named"}, []string{os.Getenv("ENV_A"), os.Getenv("ENV_B"), os.Getenv("ENV_C")})
	}
}
