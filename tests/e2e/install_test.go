package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/tests/harness"
	"github.com/apdex-stream/apdex-stream/tests/infobase"
	"github.com/apdex-stream/apdex-stream/tests/standin"
	"github.com/apdex-stream/apdex-stream/tests/workload"
)

func TestInstalledFromTheArchiveItReachesAFirstReport(t *testing.T) {
	long(t)
	t.Parallel()
	dist, home := t.TempDir(), t.TempDir()
	runTool(t, harness.Root(), nil, "go", "run", "./tools/archive", "-version", "1.2.3", "-out", dist, runtime.GOOS+"/"+runtime.GOARCH)
	name := "apdex-stream_1.2.3_" + runtime.GOOS + "_" + runtime.GOARCH
	runTool(t, home, nil, "tar", "-xzf", filepath.Join(dist, name+".tar.gz"))

	for _, file := range []string{"LICENSE", "THIRD_PARTY_LICENSES", "docs/install.md", "deploy/package/apdex-stream.service"} {
		require.FileExists(t, filepath.Join(home, name, file))
	}
	binary := filepath.Join(home, name, "apdex-stream")
	require.Equal(t, "apdex-stream version 1.2.3\n", harness.Env{Binary: binary}.Output(t, "--version"))
	fromInitToReport(t, binary, "streams", "pipelines")
}

func TestInstalledFromAGitURLItReachesAFirstReport(t *testing.T) {
	long(t)
	t.Parallel()
	// The repository is made from the working tree, so the test sees uncommitted work, and fails if
	// .gitignore hides a file that the build needs.
	origin, clone, bin := t.TempDir(), t.TempDir(), t.TempDir()
	git := []string{"GIT_DIR=" + origin, "GIT_WORK_TREE=" + harness.Root(), "GIT_INDEX_FILE=" + filepath.Join(origin, "index")}
	runTool(t, origin, git[:1], "git", "init", "--bare")
	runTool(t, harness.Root(), git, "git", "add", "--all")
	runTool(t, harness.Root(), git, "git", "-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false",
		"commit", "--no-verify", "--message", "test")

	runTool(t, clone, nil, "git", "clone", "file://"+filepath.ToSlash(origin), ".")
	runTool(t, clone, []string{"GOBIN=" + bin}, "go", "install", "-ldflags=-s -w", "./cmd/apdex-stream")
	require.NoError(t, os.RemoveAll(clone))
	fromInitToReport(t, filepath.Join(bin, "apdex-stream"), "-c", "pipelines/orders.yaml")
}

// runTool leaves out git's own variables, which in a git hook would point it at the real repository.
func runTool(t *testing.T, dir string, env []string, name string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir = dir
	cmd.Env = append(slices.DeleteFunc(cmd.Environ(), func(v string) bool { return strings.HasPrefix(v, "GIT_") }), env...)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s: %s", cmd, output)
}

// fromInitToReport is a new user's first minutes: an empty folder, one variable, the embedded
// ClickHouse, and no edit of a file.
func fromInitToReport(t *testing.T, binary string, start ...string) {
	source := standin.New(t)
	work := workload.New(source, workload.Options{Seed: 11, Operations: 10})
	from, to := time.Now().AddDate(0, 0, -1), time.Now()
	work.History(200, from, to)
	require.NoError(t, infobase.AddMetadata(t.Context(), source.SQL))
	source.WaitCaptured()
	env := harness.Env{Binary: binary, Dir: t.TempDir(), Vars: map[string]string{"ORDERS_MSSQL_DSN": source.DSN()}}

	env.Output(t, "init", "--domain", "orders")
	env.Output(t, "doctor")
	pipeline := env.Start(t, start...)
	pipeline.WaitReady()

	byName := func(a, b workload.Score) int { return strings.Compare(a.Operation, b.Operation) }
	want := work.Scores(from.AddDate(0, 0, -1), to.AddDate(0, 0, 1))
	slices.SortFunc(want, byName)
	require.NotEmpty(t, want)
	pipeline.Eventually(func() error {
		var got []workload.Score
		report := env.Run(t, "report", "--format", "json")
		err := json.Unmarshal([]byte(report.Stdout), &got)
		if slices.SortFunc(got, byName); err != nil || !slices.Equal(got, want) {
			return fmt.Errorf("want %+v, got %+v", want, report)
		}
		return nil
	})
	require.Zero(t, pipeline.Term().Code)
}
