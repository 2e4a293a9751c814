package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/tests/chtest"
	"github.com/apdex-stream/apdex-stream/tests/harness"
)

// mount mounts a file system on a new folder, or skips a test that is not run by root.
func mount(t *testing.T, args ...string) string {
	dir := t.TempDir()
	if out, err := exec.Command("mount", append(args, dir)...).CombinedOutput(); err != nil {
		t.Skipf("cannot mount: %v: %s", err, out)
	}
	t.Cleanup(func() { require.NoError(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	return dir
}

func TestAFullDiskIsWaitedOutAtTheStartAndInTheStream(t *testing.T) {
	long(t)
	t.Parallel()
	disk := mount(t, "-t", "tmpfs", "-o", "size=64m", "tmpfs")
	ballast := filepath.Join(disk, "ballast")
	fill := func() { require.ErrorIs(t, os.WriteFile(ballast, make([]byte, 65<<20), 0o600), syscall.ENOSPC) }
	s := newUpkeepSite(t, false)
	s.env.Vars["CLICKHOUSE_DSN"] = "local:" + filepath.Join(disk, "data")
	s.infobase.Step(50)

	fill()
	process := s.start()
	awaitReadiness(process, http.StatusServiceUnavailable, "no space left")
	require.NoError(t, os.Remove(ballast))
	process.WaitReady()

	fill()
	s.infobase.Step(50)
	awaitReadiness(process, http.StatusServiceUnavailable, "waiting for ClickHouse")
	require.NoError(t, os.Remove(ballast))
	s.moveTo(s.env.Vars["CLICKHOUSE_DSN"])
	process.Eventually(func() error { return s.infobase.Compare(t.Context(), s.db, "orders") })
	process.WaitReady()
}

func TestAFrozenClickHouseIsNotReady(t *testing.T) {
	long(t)
	t.Parallel()
	s, server := newUpkeepSite(t, false), chtest.NewServer(t)
	s.env.Vars["CLICKHOUSE_DSN"] = "local:" + server.Dir
	process := s.start()
	process.WaitReady()
	require.NoError(t, syscall.Kill(server.Endpoint.PID, syscall.SIGSTOP))
	thaw := func() { require.NoError(t, syscall.Kill(server.Endpoint.PID, syscall.SIGCONT)) }
	t.Cleanup(thaw)
	awaitReadiness(process, http.StatusServiceUnavailable, "waiting for ClickHouse")
	thaw()
	process.WaitReady()
}

// The file behind a loop device holds what the disk would, and none of what is only in the page cache.
func TestAPowerCutUnderManyDomainsBreaksNoPart(t *testing.T) {
	long(t)
	t.Parallel()
	const domains = 8
	image := filepath.Join(t.TempDir(), "disk")
	if out, err := exec.Command("mkfs.ext4", "-q", image, "256M").CombinedOutput(); err != nil {
		t.Skipf("cannot make a file system: %v: %s", err, out)
	}
	s, disk := newUpkeepSite(t, false), mount(t, "-o", "loop", image)
	shipped, err := os.ReadFile(filepath.Join(s.env.Dir, "orders.yaml"))
	require.NoError(t, err)
	for n := range domains {
		name := fmt.Sprint("base", n)
		harness.WriteFile(t, s.env.Dir, "pipelines/"+name+".yaml", strings.ReplaceAll(string(shipped), "orders", name))
	}
	equal := func() error {
		for n := range domains {
			if err := s.infobase.Compare(t.Context(), s.db, fmt.Sprint("base", n)); err != nil {
				return err
			}
		}
		return nil
	}
	s.moveTo("local:" + disk)
	s.infobase.Step(50)
	process := s.env.Start(t, "streams")
	process.Eventually(equal)
	stopTraffic := s.infobase.Run(100)
	stored := s.count("SELECT count() FROM measurements_changes")
	process.Eventually(func() error {
		if n := s.count("SELECT count() FROM measurements_changes"); n < stored+200*domains {
			return fmt.Errorf("only %d changes are stored", n)
		}
		return nil
	})

	var server struct{ PID int }
	text, err := os.ReadFile(filepath.Join(disk, "server.json"))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &server))
	process.Kill()
	require.NoError(t, syscall.Kill(server.PID, syscall.SIGKILL))
	stopTraffic()
	// Committing the journal puts names on disk and no unsynced data, which is the worst that a cut can leave.
	marker, err := os.Create(filepath.Join(disk, "marker"))
	require.NoError(t, err)
	require.NoError(t, errors.Join(marker.Sync(), marker.Close()))
	require.NoError(t, exec.Command("cp", "--sparse=always", image, image+".cut").Run())

	s.moveTo("local:" + mount(t, "-o", "loop", image+".cut"))
	require.Zero(t, s.count("SELECT count() FROM system.detached_parts"))
	s.env.Start(t, "streams").Eventually(equal)
	s.expect(0, "status")
}
