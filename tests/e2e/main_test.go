// Package e2e runs the built binary against a real ClickHouse, one story to a file.
package e2e

import (
	"testing"

	"github.com/apdex-stream/apdex-stream/tests/chtest"
)

func TestMain(m *testing.M) { chtest.Main(m) }

// long leaves a test to `task test:long`, so that `task test` stays under ten minutes on two cores.
func long(t *testing.T) {
	if testing.Short() {
		t.Skip("task test:long runs it")
	}
}
