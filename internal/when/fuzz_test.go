package when

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzADurationNeverWrapsAround(f *testing.F) {
	for _, seed := range []string{"1h30m", "7д", "3 mo", "2,5s", "99999999999y"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if d, err := Duration(text); err == nil {
			require.GreaterOrEqual(t, int64(d), int64(0))
		}
	})
}
