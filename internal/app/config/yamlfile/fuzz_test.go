package yamlfile

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func FuzzAVariableReachesItsFieldUnchanged(f *testing.F) {
	for _, seed := range []string{`p@ss#1: 'a' "b" \c`, "${OTHER}", "a\nb: c", "~"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		if strings.Contains(value, "\x00") || !utf8.ValidString(value) {
			return
		}
		t.Setenv("VALUE", value)
		doc, err := Parse("a.yaml", []byte("a: ${VALUE}\nb: 'x${VALUE}'\n"))
		require.NoError(t, err)
		require.Equal(t, []string{value, "x" + value}, []string{Get(doc.Root, "a").Value, Get(doc.Root, "b").Value})
	})
}
