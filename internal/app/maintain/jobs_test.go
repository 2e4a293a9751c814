package maintain

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/app/config"
	"github.com/apdex-stream/apdex-stream/internal/app/verify"
)

func TestByDefaultTheLastTwoDaysAreCheckedOnceEachNight(t *testing.T) {
	t.Chdir(t.TempDir())
	s, err := config.Load("")
	require.NoError(t, err)
	require.Equal(t, 48*time.Hour, s.Verify.Period())

	var (
		checks []string
		last   verify.Result
	)
	start := time.Date(2026, 3, 2, 11, 0, 0, 0, time.UTC)
	for now := start; now.Before(start.AddDate(0, 0, 3)); now = now.Add(time.Minute) {
		if due(s.Verify, last, now) {
			checks, last = append(checks, now.Format("Jan 2 15:04")), verify.Result{Outcome: "equal"}
		}
		last.AgeMS += time.Minute.Milliseconds()
	}
	require.Equal(t, []string{"Mar 3 02:00", "Mar 4 02:00", "Mar 5 02:00"}, checks)
}
