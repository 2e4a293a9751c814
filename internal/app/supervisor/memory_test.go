package supervisor

import (
	"runtime"
	"runtime/debug"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTheLimitGivesWayToALargeLiveHeapAndComesBack(t *testing.T) {
	t.Setenv("GOGC", "")
	t.Setenv("GOMEMLIMIT", "")
	TuneMemory()
	waitFor := func(ok func(limit int64) bool) {
		runtime.GC()
		require.Eventually(t, func() bool { return ok(debug.SetMemoryLimit(-1)) }, time.Minute, 10*time.Millisecond)
	}

	live := make([]byte, 200<<20)
	waitFor(func(limit int64) bool { return limit > 300<<20 })
	runtime.KeepAlive(live)
	waitFor(func(limit int64) bool { return limit < 200e6 })
}
