package envfile_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/envfile"
	"github.com/apdex-stream/apdex-stream/tests/harness"
)

func TestAValueIsTheRestOfItsLine(t *testing.T) {
	want := map[string]string{"ENV_A": `server=h\SQL;password=a#b $c'd`, "ENV_B": " spaced ", "ENV_C": `"half`, "ENV_D": ""}
	for name := range want {
		t.Setenv(name, "old")
	}
	path := harness.WriteFile(t, t.TempDir(), "secrets.env",
		"\uFEFFENV_A=server=h\\SQL;password=a#b $c'd\r\n\r\n# note\r\nexport ENV_B = ' spaced '\r\nENV_C=\"half\r\nENV_D=")

	require.NoError(t, envfile.Apply(path))
	for name, value := range want {
		require.Equal(t, value, os.Getenv(name))
	}
}

func TestABadLineIsLocatedButNotQuoted(t *testing.T) {
	path := harness.WriteFile(t, t.TempDir(), "secrets.env", "# note\nrest of a password\n")
	require.EqualError(t, envfile.Apply(path), path+":2: expected NAME=value")
}
