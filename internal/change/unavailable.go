package change

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/rawjson"
)

// Placeholder is what Debezium sends in place of a large value that it did not get.
const Placeholder = "__debezium_unavailable_value"

// spellings are the placeholder as text, in each binary mode, as the UUID that is made from its name,
// and as the bytes that fill an array of integers.
var spellings = []string{
	Placeholder,
	base64.StdEncoding.EncodeToString([]byte(Placeholder)),
	hex.EncodeToString([]byte(Placeholder)),
	"b68a35a7-17ad-35b3-af2a-ae46edb4545a",
	strings.ReplaceAll(strings.Trim(fmt.Sprint([]byte(Placeholder)), "[]"), " ", ","),
}

// placeholders are the values that stand for it: alone, in an array, and in a map or its text.
var placeholders = func() map[string]bool {
	pair := fmt.Sprintf(`{"%s":"%[1]s"}`, Placeholder)
	all := map[string]bool{pair: true, string(rawjson.AppendString(nil, pair)): true, "[" + spellings[4] + "]": true}
	for _, text := range spellings[:4] {
		all[`"`+text+`"`], all[`["`+text+`"]`] = true, true
	}
	return all
}()

// Unavailable reports whether a value is the placeholder.
func Unavailable(value rawjson.Value) bool {
	const longest = 2000 // with a line for each number
	// Every value of every row comes here.
	if len(value) < len(Placeholder) || len(value) > longest {
		return false
	}
	if value.Kind() == rawjson.String {
		return strings.IndexByte("_X5b{", value[1]) >= 0 && (value[1] != '{' || len(value) > 4 && value[4] == '_') && placeholders[string(value)]
	}
	var compact bytes.Buffer
	return json.Compact(&compact, value) == nil && placeholders[compact.String()]
}

// MayLack is a quick test that all JSON with a placeholder passes.
func MayLack(text []byte) bool {
	return slices.ContainsFunc(spellings, func(s string) bool { return bytes.Contains(text, []byte(s)) }) ||
		bytes.Contains(text, []byte("95, 95, 100"))
}
