package debezium

import (
	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/rawjson"
)

// Lacking returns the columns for which an event's new image has only the placeholder.
func Lacking(message []byte) (columns []string) {
	if !change.MayLack(message) {
		return nil
	}
	event, err := NewDecoder(Options{UpdatesWithoutBefore: true}).Decode(message)
	if err != nil || event.After == nil {
		return nil
	}
	var fields rawjson.Fields
	for fields.Reset(event.After); fields.Next(); {
		if change.Unavailable(fields.Value()) {
			columns = append(columns, string(fields.Key()))
		}
	}
	return columns
}

// fillUnavailable replaces placeholders in one image of an update with the other image's values.
// The source leaves a value out only when the update did not change it.
func fillUnavailable(image, other []byte) []byte {
	if !change.MayLack(image) {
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
		if same, ok := known[string(fields.Key())]; ok && change.Unavailable(value) {
			value = same
		}
		out = appendMember(out, fields.Key(), value)
	}
	return append(out, '}')
}
