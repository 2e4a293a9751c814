package doubt_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/store/doubt"
	"github.com/apdex-stream/apdex-stream/internal/store/schema"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
)

func TestMain(m *testing.M) { chtest.Main(m) }

func TestADoubtStandsUntilItIsCleared(t *testing.T) {
	ctx, db := t.Context(), chtest.Open(t)
	standing := func() (all []string) {
		doubts, err := doubt.List(ctx, db)
		require.NoError(t, err)
		for _, d := range doubts {
			all = append(all, d.Domain+" "+d.Kind+" "+d.Cause)
		}
		return all
	}
	require.Empty(t, standing())
	require.NoError(t, schema.Migrate(ctx, db, schema.Core))
	for _, d := range []doubt.Doubt{
		{Domain: "erp", Kind: "gap", Cause: "first"}, {Domain: "erp", Kind: "gap", Cause: "it's ?"},
		{Domain: "erp", Kind: "history", Cause: "lost", Lasting: true}, {Domain: "hr?", Kind: "gap", Cause: "other"},
	} {
		require.NoError(t, doubt.Raise(ctx, db, d))
	}
	require.NoError(t, doubt.ClearBefore(ctx, db, "erp", time.Now().Add(-time.Hour)))
	require.Equal(t, []string{"erp gap it's ?", "erp history lost", "hr? gap other"}, standing())

	require.NoError(t, doubt.Clear(ctx, db, "erp"))
	require.NoError(t, doubt.ClearBefore(ctx, db, "hr?", time.Now().Add(time.Hour)))
	require.Equal(t, []string{"erp history lost"}, standing())

	require.NoError(t, doubt.Clear(ctx, db, "erp", "history"))
	require.NoError(t, doubt.Raise(ctx, db, doubt.Doubt{Domain: "erp", Kind: "gap", Cause: "again"}))
	require.Equal(t, []string{"erp gap again"}, standing())
}
