package incident

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestABacklogPutsTheSearchOffForTenMinutesAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			w     Watch
			looks []int
		)
		for minute := range 30 {
			if !w.GivesWay(minute < 28) {
				looks = append(looks, minute)
			}
			time.Sleep(time.Minute)
		}
		require.Equal(t, []int{11, 23, 28, 29}, looks)
	})
}
