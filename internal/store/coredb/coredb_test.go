package coredb

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/apdex-stream/apdex-stream/internal/store/schema"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
)

func TestMain(m *testing.M) { chtest.Main(m) }

func TestAllWhoFixANameAtOnceAgree(t *testing.T) {
	db := chtest.Open(t)
	require.NoError(t, schema.Migrate(t.Context(), db, schema.Core))
	for name := range 30 {
		var group errgroup.Group
		fixed := make([]int, 4)
		for i := range fixed {
			group.Go(func() (err error) {
				fixed[i], err = Notes[int]{"orders", "test"}.Fix(t.Context(), db, fmt.Sprint(name), i)
				return err
			})
		}
		require.NoError(t, group.Wait())
		require.Len(t, slices.Compact(fixed), 1)
	}
}
