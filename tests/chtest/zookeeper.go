package chtest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/tests/harness"
)

// Debian's packages libzookeeper-java, libdropwizard-metrics-java and libsnappy-java.
var zooKeeperJars = []string{"/usr/share/java/zookeeper.jar", "/usr/share/java/metrics-core.jar", "/usr/share/java/snappy-java.jar"}

// ZooKeeper starts a real one and returns its address. Where it is not installed, the test is skipped.
func ZooKeeper(t *testing.T) string {
	t.Helper()
	for _, jar := range zooKeeperJars {
		if _, err := os.Stat(jar); err != nil {
			t.Skipf("ZooKeeper is not installed, as .ci/run installs it: %v", err)
		}
	}
	dir, address := t.TempDir(), harness.FreeAddress(t)
	host, port, err := net.SplitHostPort(address)
	require.NoError(t, err)
	config := harness.WriteFile(t, dir, "zoo.cfg", fmt.Sprintf(
		"dataDir=%s\nclientPortAddress=%s\nclientPort=%s\nadmin.enableServer=false\nforceSync=no\n", filepath.Join(dir, "data"), host, port))
	server := exec.Command("java", "-Xmx128m", "-XX:TieredStopAtLevel=1", "-cp", strings.Join(zooKeeperJars, ":"), "org.apache.zookeeper.server.ZooKeeperServerMain", config)
	require.NoError(t, server.Start())
	t.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })
	require.Eventually(t, func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	}, time.Minute, 50*time.Millisecond)
	return address
}
