package yamlfile_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/apdex-stream/apdex-stream/internal/app/config/yamlfile"
	"github.com/apdex-stream/apdex-stream/tests/harness"
)

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	doc, err := yamlfile.Read(harness.WriteFile(t, t.TempDir(), "f.yaml", text))
	require.NoError(t, err)
	require.Empty(t, doc.Unset)
	require.NoError(t, doc.Root.Decode(&value))
	return value
}

func TestAVariableKeepsEveryCharacterInEveryQuoting(t *testing.T) {
	for _, value := range []string{`p@ss #1; it's "q"`, `host\SQLEXPRESS`, "a: b", "${OTHER}", "~", "007", "two\nlines", "*[{", "пароль"} {
		t.Setenv("V", value)
		got := decode[struct {
			Plain, Single, Double, Block string
			List                         []string
		}](t, "plain: ${V}\nsingle: '${V}'\ndouble: \"${V}\"\nblock: |-\n  ${V}\nlist: [${V}]\n")

		require.Equal(t, []string{value, value, value, value, value}, append(got.List, got.Plain, got.Single, got.Double, got.Block))
	}
}

func TestVariablesTakeBenthosForms(t *testing.T) {
	t.Setenv("EMPTY", "")
	t.Setenv("NUMBER", "42")
	t.Setenv("ENCODED", "aGk=")
	got := decode[map[string]any](t, `
# ${ONLY_IN_A_COMMENT}
default: ${NOT_SET:local:data}
empty: '${EMPTY:fallback}'
nested: ${NOT_SET:${NUMBER}}
quoted: '${NUMBER}'
two: ${NOT_SET:a}-${NOT_SET:b}
escaped: ${{NUMBER}}
decoded: ${ENCODED|base64decode}
bloblang: ${! meta("key") }
`)
	require.Equal(t, map[string]any{
		"default": "local:data", "empty": "fallback", "nested": 42, "quoted": "42", "two": "a-b",
		"escaped": "${NUMBER}", "decoded": "hi", "bloblang": `${! meta("key") }`,
	}, got)
}

func TestAnUnsetVariableIsNamedWithItsLine(t *testing.T) {
	doc, err := yamlfile.Parse("f.yaml", []byte("a: 1\nb: '${NOT_SET}'\n"))
	require.NoError(t, err)
	unset := errors.Join(doc.Unset...)
	require.ErrorContains(t, unset, "f.yaml:2: the environment variable NOT_SET is not set")
	require.EqualError(t, yamlfile.WithoutUnset(errors.Join(unset, errors.New("other"))), "other")
}

func TestWindowsEditorsChangeNothing(t *testing.T) {
	const text = "name: Заказ\r\nblock: |\r\n  a\r\n  b\r\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	for _, saved := range []string{text, "\uFEFF" + text, utf16} {
		require.Equal(t, map[string]string{"name": "Заказ", "block": "a\nb\n"}, decode[map[string]string](t, saved))
	}

	ansi, err := charmap.Windows1251.NewEncoder().String(text)
	require.NoError(t, err)
	_, err = yamlfile.Read(harness.WriteFile(t, t.TempDir(), "f.yaml", ansi))
	require.ErrorContains(t, err, "save the file as UTF-8")
}

func TestAnchorsAndMergeKeysAreWrittenOut(t *testing.T) {
	doc, err := yamlfile.Parse("f.yaml", []byte("a: &base {x: 1, y: 2}\nb: {<<: *base, y: 3}\n"))
	require.NoError(t, err)
	require.Equal(t, "1", yamlfile.Get(doc.Root, "b", "x").Value)
	require.Equal(t, "3", yamlfile.Get(doc.Root, "b", "y").Value)
}

func TestMalformedFilesAreRefusedWithALine(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	for text, want := range map[string]string{
		"a: 1\nb: 2\na: 3\n": `f.yaml:3: mapping key "a" already defined`,
		"a:\n\tb: 1\n":       "f.yaml:2: ",
		"a: 1\n---\nb: 2\n":  "f.yaml:2: a second YAML document",
		"- a\n":              "f.yaml:1: expected sections",
		"a: &x [*x]\n":       "contains itself",
		bomb:                 "excessive aliasing",
	} {
		_, err := yamlfile.Parse("f.yaml", []byte(text))
		require.ErrorContains(t, err, want)
	}
}
