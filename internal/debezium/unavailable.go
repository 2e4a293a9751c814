package debezium

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"

	"github.com/apdex-stream/apdex-stream/internal/rawjson"
)

const placeholder = "__debezium_unavailable_value"

// placeholders are the JSON strings that stand for it in text and in binary columns.
var placeholders = [][]byte{
	rawjson.AppendString(nil, placeholder),
	rawjson.AppendString(nil, base64.StdEncoding.EncodeToString([]byte(placeholder))),
	rawjson.AppendString(nil, hex.EncodeToString([]byte(placeholder))),
}

// Unavailable reports whether a value is Debezium's placeholder for a large value it did not get.
func Unavailable(value rawjson.Value) bool {
	if len(value) < len(placeholder) { // Every value of every row comes here.
		return false
	}
	for _, p := range placeholders {
		if bytes.Equal(value, p) {
			return true
		}
	}
	return false
}

// fillUnavailable replaces placeholders in one image of an update with the other image's values.
// The source leaves a value out only when the update did not change it.
func fillUnavailable(image, other []byte) []byte {
	found := false
	for _, p := range placeholders {
		found = found || bytes.Contains(image, p[1:])
	}
	if !found {
		return image
	}
	known := map[string]rawjson.Value{}
	var fields rawjson.Fields
	for fields.Reset(other); fields.Next(); {
		if fields.Value().Kind() != rawjson.Null {
			known[string(fields.Key())] = fields.Value()
		}
	}
	out := append(make([]byte, 0, len(image)+len(other)), '{')
	for fields.Reset(image); fields.Next(); {
		value := fields.Value()
		if same, ok := known[string(fields.Key())]; ok && Unavailable(value) {
			value = same
		}
		out = appendMember(out, fields.Key(), value)
	}
	return append(out, '}')
}
