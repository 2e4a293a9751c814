package brace

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func list(items ...Node) Node { return Node{Kind: List, Items: items} }

func format(n Node) string {
	switch n.Kind {
	case Quoted:
		return `"` + strings.ReplaceAll(n.Text, `"`, `""`) + `"`
	case List:
		items := make([]string, len(n.Items))
		for i, item := range n.Items {
			items[i] = format(item)
		}
		return "{" + strings.Join(items, ",\r\n") + "}"
	default:
		return n.Text
	}
}

func TestListsStringsAndEmptyValuesAreToldApart(t *testing.T) {
	got, err := Parse("\ufeff{-1,\r\n{\"ООО \"\"Ромашка\"\", {склад}\",\"\"}\r\n,,{},{#base64:AAAA\r\nBBBB}}\r\n")
	require.NoError(t, err)
	require.Equal(t, list(
		Node{Text: "-1"},
		list(Node{Kind: Quoted, Text: `ООО "Ромашка", {склад}`}, Node{Kind: Quoted}),
		Node{},
		list(),
		list(Node{Text: "#base64:AAAA\r\nBBBB"}),
	), got)
	require.Equal(t, Node{}, got.At(9).At(0))
}

func TestDamagedTextIsRefusedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                          "line 1: expected {",
		"{1,\n{2}":                  "line 2: expected a comma or }",
		"{1,\n\n\"a\"\"}":           "line 3: a string is not closed",
		`{"a"b}`:                    "line 1: expected a comma or }",
		"{1}\x00":                   "line 1: text after the last }",
		strings.Repeat("{", 100000): "line 1: lists are nested more than 200 deep",
	} {
		_, err := Parse(text)
		require.EqualError(t, err, want)
	}
}

// survivesFormatting reports whether text parsed.
func survivesFormatting(t *testing.T, text string) bool {
	first, err := Parse(text)
	if err != nil {
		return false
	}
	second, err := Parse(format(first))
	require.NoError(t, err, "%q", text)
	require.Equal(t, first, second, "%q", text)
	return true
}

func TestRandomTextIsRefusedOrSurvivesFormatting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"{", "}", ",", ",", `"`, `""`, "1", "я", "\r\n", "\x00"}
	parsed := 0
	for range 20000 {
		var text strings.Builder
		for range random.IntN(12) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		if survivesFormatting(t, "{"+text.String()+"}") {
			parsed++
		}
	}
	require.Greater(t, parsed, 1000)
}

func FuzzParse(f *testing.F) {
	f.Add("\ufeff{2,\r\n{0fdbd1ab-716d-46b5-aa75-fb09812ced5b,\"InfoRg\",7},{1,\"ru\",\"a\"\"b\"},,{}}")
	f.Fuzz(func(t *testing.T, text string) { survivesFormatting(t, text) })
}
