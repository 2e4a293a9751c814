// Package e2e runs the built binary against a real ClickHouse, one story to a file.
package e2e

import (
	"testing"

	"github.com/apdex-stream/apdex-stream/tests/chtest"
)

func TestMain(m *testing.M) { chtest.Main(m) }
