//go:build linux || darwin

package embedded

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	ch "github.com/ClickHouse/clickhouse-go/v2"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

// TestMain is also the second process of these tests: one that attaches and waits to be killed.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "attach" {
		lease, err := Attach(context.Background(), os.Args[2])
		fmt.Println(err)
		_, _ = io.Copy(io.Discard, os.Stdin)
		_ = lease.Close()
		return
	}
	os.Exit(m.Run())
}

func otherUser(t *testing.T, dir string) *os.Process {
	cmd := exec.Command(os.Args[0], "attach", dir)
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _, _ = stdin.Close(), cmd.Wait() })
	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	require.Equal(t, "<nil>\n", line)
	return cmd.Process
}

func attach(t *testing.T, dir string) (*Lease, Endpoint) {
	lease, err := Attach(t.Context(), dir)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, lease.Close()) })
	e, err := lease.Endpoint(t.Context())
	require.NoError(t, err)
	return lease, e
}

func requireStops(t *testing.T, dir string) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	vacancy, err := lock(ctx, filepath.Join(dir, serverLock), exclusive)
	require.NoError(t, err)
	release(vacancy)
}

func TestOutlivesItsStarterAndStopsInOrderWithItsLastUser(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "данные 1С")
	starter := otherUser(t, dir)
	first, err := readEndpoint(dir)
	require.NoError(t, err)

	lease, e := attach(t, dir)
	require.Equal(t, first, e, "the second user joined the same server")
	require.NoError(t, starter.Kill())
	_, _ = starter.Wait()
	require.NoError(t, execute(t.Context(), e, "SELECT 1"))

	require.NoError(t, lease.Close())
	require.Error(t, execute(t.Context(), e, "SELECT 1"))
	require.NoFileExists(t, filepath.Join(dir, "clickhouse", "status"), "ClickHouse removes it when it stops in order")
}

func TestAUserWhoIsFrozenWhileStartingTheServerHoldsNobodyUp(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	_, e := attach(t, dir)
	frozen, err := lock(t.Context(), filepath.Join(dir, startLock), exclusive)
	require.NoError(t, err)
	defer release(frozen)

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	lease, err := Attach(ctx, dir)
	require.NoError(t, err)
	require.NoError(t, lease.Close())
	require.NoError(t, execute(ctx, e, "SELECT 1"))
}

func TestStopsWhenItsOnlyUserIsKilled(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	require.NoError(t, otherUser(t, dir).Kill())
	requireStops(t, dir)
}

func TestUsersWhoArriveTogetherStartOneServer(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	var group errgroup.Group
	leases := make([]*Lease, 6)
	pids := make([]int, len(leases))
	for i := range leases {
		group.Go(func() (err error) {
			if leases[i], err = Attach(t.Context(), dir); err != nil {
				return err
			}
			e, err := leases[i].Endpoint(t.Context())
			pids[i] = e.PID
			return err
		})
	}
	require.NoError(t, group.Wait())
	for i, lease := range leases {
		require.Equal(t, pids[0], pids[i])
		require.NoError(t, lease.Close())
	}
}

func TestComesBackFromKillWithItsDataEvenWhenItsPortIsTaken(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	lease, e := attach(t, dir)
	require.NoError(t, execute(t.Context(), e, "CREATE DATABASE d"))
	require.NoError(t, execute(t.Context(), e, "CREATE TABLE d.t ENGINE MergeTree ORDER BY n AS SELECT number AS n FROM numbers(7)"))

	require.NoError(t, syscall.Kill(e.PID, syscall.SIGKILL))
	requireStops(t, dir)
	var squatter net.Listener
	require.Eventually(t, func() bool {
		var err error
		squatter, err = net.Listen("tcp", e.TCP())
		return err == nil
	}, time.Minute, pollInterval)
	defer func() { _ = squatter.Close() }()

	again, err := lease.Endpoint(t.Context())
	require.NoError(t, err)
	require.NotEqual(t, e.TCPPort, again.TCPPort)
	require.Equal(t, e.Password, again.Password)
	require.NoError(t, execute(t.Context(), again, "SELECT throwIf(count() != 7) FROM d.t"))
}

func TestNeedsItsPasswordAndSurvivesClientsThatMisbehave(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	lease, e := attach(t, dir)
	for _, auth := range []ch.Auth{{Username: "default"}, {Username: User}, {Username: User, Password: "wrong"}} {
		conn, err := ch.Open(&ch.Options{Addr: []string{e.TCP()}, Auth: auth})
		require.NoError(t, err)
		require.Regexp(t, "Authentication failed|session count", conn.Exec(t.Context(), "SELECT 1"), auth.Username)
		require.NoError(t, conn.Close())
	}
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get("http://" + e.HTTP() + "/?query=SELECT+1")
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.NotEqual(t, http.StatusOK, response.StatusCode)

	require.NoError(t, syscall.Kill(e.PID, syscall.SIGTERM))
	after, err := lease.Endpoint(t.Context())
	require.NoError(t, err)
	require.Equal(t, e.PID, after.PID)

	info, err := os.Stat(filepath.Join(dir, endpointFile))
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode().Perm())
}

func TestAFailedStartQuotesTheServersReason(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "config.d"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "config.d", "mine.xml"), []byte("<clickhouse><open>"), 0o600))
	_, err := Attach(t.Context(), dir)
	require.ErrorContains(t, err, "did not start")
	require.ErrorContains(t, err, "mine.xml")
}
