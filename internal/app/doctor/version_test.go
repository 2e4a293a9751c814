package doctor

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/source"
)

// The other findings are provoked on real connections, in internal/app/inspect. No old ClickHouse is at hand for this one.
func TestClickHouseBefore25Point8IsTooOld(t *testing.T) {
	for version, want := range map[string]source.Level{"24.12.1.1": source.Problem, "25.3.6.56": source.Problem, "25.8.1.1": source.OK, "25.10.1.1": source.OK, "26.1.1.1": source.OK} {
		var r Report
		r.version(version)
		require.Equal(t, want, r.Findings[0].Level, version)
	}
}
