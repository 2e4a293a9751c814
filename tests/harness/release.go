package harness

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// FormatOne is the release that wrote the first stored format.
const FormatOne = "6708dd62ff575dee0ed4c4b40114dc8cc76527e9"

// BuildCommit builds a commit of the repository's history, and returns the folder of its files and its binary.
func BuildCommit(ctx context.Context, commit string) (files, binary string, err error) {
	// The folder stays the same, so that Go's build cache serves the next run.
	files = filepath.Join(os.TempDir(), "apdex-stream-"+commit)
	binary, archive := filepath.Join(files, "apdex-stream"), filepath.Join(files, "files.tar")
	if err := os.MkdirAll(files, 0o750); err != nil {
		return "", "", err
	}
	for _, args := range [][]string{
		{"git", "-C", Root(), "archive", "--output", archive, commit},
		{"tar", "-xf", archive},
		{"go", "build", "-ldflags=-s -w", "-o", binary, "./cmd/apdex-stream"},
	} {
		command := exec.CommandContext(ctx, args[0], args[1:]...)
		command.Dir, command.Env = files, append(os.Environ(), "CGO_ENABLED=0")
		if output, err := command.CombinedOutput(); err != nil {
			return "", "", fmt.Errorf("build %s, which needs a clone with its history: %s: %w\n%s", commit, args[0], err, output)
		}
	}
	return files, binary, nil
}
