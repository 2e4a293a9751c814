package apdex_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
)

var firstHour = time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)

// inUse has a version measured perMinute times in each minute between two hours.
func inUse(version string, from, to float64, perMinute int64) (uses []apdex.VersionUse) {
	for minute := int(from * 60); minute < int(to*60); minute++ {
		uses = append(uses, apdex.VersionUse{Version: version, Minute: firstHour.Add(time.Duration(minute) * time.Minute), Count: perMinute})
	}
	return uses
}

func TestReleasesAreATimelineOfDeployments(t *testing.T) {
	type uses = []apdex.VersionUse
	var crowd, coinToss uses
	random := rand.New(rand.NewPCG(1, 2))
	for i, use := range inUse("", 0, 1700, 1) {
		crowd = append(crowd, apdex.VersionUse{Version: fmt.Sprint(i), Minute: use.Minute, Count: 1})
	}
	for _, use := range slices.Concat(inUse("1.0", 24, 48, 0), inUse("1.1", 24, 48, 0)) {
		use.Count = 400 + random.Int64N(200)
		coinToss = append(coinToss, use)
	}
	for name, c := range map[string]struct {
		uses []uses
		want []string
	}{
		"a version comes back": {
			[]uses{inUse("1.0", 0, 48, 2), inUse("1.1", 48, 56, 2), inUse("1.0", 56, 96, 2), inUse("1.2", 96, 120, 2)},
			[]string{"1.0 > 1.1 at 48h0m0s", "1.1 > 1.0 at 56h0m0s, back", "1.0 > 1.2 at 96h0m0s"},
		},
		"strays a month earlier": {
			[]uses{inUse("9.9", -720, -719.98, 4), inUse("1.9", 0, 48, 2), inUse("1.10", 48, 56, 2)},
			[]string{"1.9 > 1.10 at 48h0m0s"},
		},
		"strays of the version that is released later": {
			[]uses{inUse("1.1", 5, 5.02, 4), inUse("1.0", 0, 48, 2), inUse("1.1", 48, 56, 2)},
			[]string{"1.0 > 1.1 at 48h0m0s"},
		},
		"a test in the night before a release": {
			[]uses{inUse("1.0", 0, 18, 20), inUse("test", 22, 22.5, 2), inUse("1.1", 32, 40, 20)},
			[]string{"1.0 > 1.1 at 32h0m0s"},
		},
		"a tester who never stops": {
			[]uses{inUse("test", 8, 72, 1), inUse("1.0", 8, 18, 50), inUse("1.0", 32, 42, 50), inUse("1.0", 56, 66, 50)},
			nil,
		},
		"old sessions outlive a dynamic update": {
			[]uses{inUse("1.0", 0, 10, 10), inUse("1.0", 10, 13, 7), inUse("1.1", 10, 13, 3), inUse("1.0", 13, 60, 1), inUse("1.1", 13, 18, 9), inUse("1.1", 32, 42, 9)},
			[]string{"1.0 > 1.1 at 10h0m0s"},
		},
		"a rollback while old sessions still run": {
			[]uses{inUse("1.0", 0, 10, 10), inUse("1.0", 10, 13, 2), inUse("1.1", 10, 13, 8), inUse("1.0", 13, 20, 10)},
			[]string{"1.0 > 1.1 at 10h0m0s", "1.1 > 1.0 at 13h0m0s, back"},
		},
		"a release that lasts ten minutes": {
			[]uses{inUse("1.0", 0, 10, 50), inUse("1.1", 10, 10.17, 50), inUse("1.0", 10.17, 20, 50)},
			[]string{"1.0 > 1.1 at 10h0m0s", "1.1 > 1.0 at 10h10m0s, back"},
		},
		"two versions share the work":        {[]uses{inUse("1.0", 0, 24, 1000), coinToss}, []string{"1.0 > 1.1 at 24h0m0s"}},
		"each measurement has a new version": {[]uses{crowd}, nil},
		"no measurements":                    {nil, nil},
	} {
		var got []string
		for _, r := range apdex.ReleasesOf(slices.Concat(c.uses...)) {
			got = append(got, fmt.Sprintf("%s > %s at %s%s", r.Previous, r.Version, r.Time.Sub(firstHour), map[bool]string{true: ", back"}[r.Rollback]))
		}
		require.Equal(t, c.want, got, name)
	}
}

func TestTheSidesOfAReleaseLeaveOutLaterDeploymentsAndReachOverAHoliday(t *testing.T) {
	releases := apdex.ReleasesOf(slices.Concat(inUse("1.0", 0, 24, 2), inUse("1.1", 300, 308, 2), inUse("1.0", 308, 320, 2), inUse("1.1", 320, 330, 2)))
	hour := func(n int) time.Time { return firstHour.Add(time.Duration(n) * time.Hour) }
	require.Equal(t, apdex.Period{From: hour(24 - 168).Add(-time.Minute), To: hour(308)}, releases[0].Before)
	require.Equal(t, apdex.Period{From: hour(300), To: hour(320)}, releases[0].After)
}
