package status

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/app/verify"
	"github.com/apdex-stream/apdex-stream/internal/store/health"
)

func TestTheTableShowsEachPipelineAndBelowItWhatNeedsAttention(t *testing.T) {
	var out strings.Builder
	require.NoError(t, WriteTable(&out, []Pipeline{
		{
			Pipeline: "orders", Domain: "заказы", State: health.Snapshot, Position: "0000002a:00000f30:0004", LagSeconds: new(600.0),
			Snapshot: &Snapshot{Rows: 25, Estimate: 200}, Process: "a:1", Standbys: 1,
			Warnings: []health.Warning{{Code: "capture_stopped", Message: "start the job"}},
		},
		{
			Pipeline: "payments", State: health.Failed, Detail: "why", ReportedAt: time.Unix(0, 0).UTC(), Process: "b:2",
			Verified: &verify.Result{Outcome: "different", AgeMS: 3 * 3600_000, Remaining: 2, Summary: "2 missing"},
		},
	}))
	require.Equal(t, `
PIPELINE  DOMAIN  STATE     POSITION                LAG  SNAPSHOT               VERIFIED           PROCESS
orders    заказы  snapshot  0000002a:00000f30:0004  10m  12% (25 of about 200)  never              a:1 +1 standby
payments  -       failed    -                       -    -                      different, 3h ago  b:2

orders: capture_stopped: start the job
payments: failed since 1970-01-01T00:00:00Z: why
payments: last verification: 2 missing
`, "\n"+out.String())
}
