package e2e

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/tests/harness"
)

func TestTheDemoShowsApdexMovingAndLeavesNothingBehind(t *testing.T) {
	long(t)
	t.Parallel()
	demo, scratch := filepath.Join(t.TempDir(), "demo"), t.TempDir()
	out, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", demo, harness.Root("tests", "demo")).CombinedOutput()
	require.NoError(t, err, "%s", out)

	env := harness.Env{Binary: demo, Dir: harness.Root(), Vars: map[string]string{"TMPDIR": scratch}}
	process := env.Start(t, "-binary", harness.Binary(t), "-history", "2000", "-every", "200ms")
	// Killed, the demo could not stop the pipeline.
	defer process.Term()
	process.Eventually(func() error {
		scores := map[string]bool{}
		for _, score := range regexp.MustCompile(`[01]\.\d{3} [█░]`).FindAllString(process.Log(), -1) {
			scores[score] = true
		}
		if len(scores) < 2 {
			return fmt.Errorf("the scores shown are %v", scores)
		}
		return nil
	})

	page, err := http.Get(regexp.MustCompile(`http://\S+`).FindString(process.Log()))
	require.NoError(t, err)
	body, err := io.ReadAll(page.Body)
	require.NoError(t, errors.Join(err, page.Body.Close()))
	require.Equal(t, http.StatusOK, page.StatusCode)
	require.Contains(t, string(body), "<html")

	process.Signal(os.Interrupt)
	require.Zero(t, process.Wait().Code)
	left, err := filepath.Glob(filepath.Join(scratch, "apdex-demo-*"))
	require.NoError(t, err)
	require.Empty(t, left)
}
