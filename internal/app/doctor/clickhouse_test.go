package doctor

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// The other findings are provoked on real connections, in internal/app/inspect. No old ClickHouse is at hand for this one.
func TestClickHouseBefore25Point8IsTooOld(t *testing.T) {
	for version, want := range map[string]Level{"24.12.1.1": Problem, "25.3.6.56": Problem, "25.8.1.1": OK, "25.10.1.1": OK, "26.1.1.1": OK} {
		var r Report
		r.version(version)
		require.Equal(t, want, r.Findings[0].Level, version)
	}
}
