package debezium

import (
	"bytes"
	"encoding/json"
	"errors"

	"golang.org/x/text/encoding/unicode"
)

const useJSONConverter = "set the connector's value.converter to org.apache.kafka.connect.json.JsonConverter"

// ErrAvro is the error of a message in a binary format, which no later replay can read either.
var ErrAvro = errors.New("the message is Avro or another binary format: " + useJSONConverter)

// jsonText returns a message as UTF-8, with no byte order mark and no white space around it.
func jsonText(message []byte) ([]byte, error) {
	if len(message) > 0 && message[0] == '{' && bytes.IndexByte(message[:min(2, len(message))], 0) < 0 {
		return message, nil
	}
	// A schema registry's frame is a zero byte and a small 32-bit id; no UTF-16 line starts with two zeros.
	// What follows is plain JSON from the JSON Schema converter.
	const frame = 5
	if len(message) >= frame && message[0] == 0 && message[1] == 0 {
		// An Avro envelope begins with the index of a union, 0 or 2. A flattened row may begin with any byte.
		if body := bytes.TrimSpace(message[frame:]); bytes.HasPrefix(body, []byte(`{"`)) || json.Valid(body) && body[0] == '{' {
			return body, nil
		}
		return nil, ErrAvro
	}
	if bytes.HasPrefix(message, []byte("Obj\x01")) {
		return nil, ErrAvro
	}
	if bytes.IndexByte(message[:min(4, len(message))], 0) >= 0 || bytes.HasPrefix(message, []byte("\xff\xfe")) {
		message = fromUTF16(message)
	}
	return bytes.TrimSpace(bytes.TrimPrefix(message, []byte("\ufeff"))), nil
}

// fromUTF16 decodes a line of a file as Windows PowerShell writes it. A line scanner cuts such a
// file in the middle of the newline's two bytes, so only the first line has the mark, and the
// newline's zero is left at the start of a little-endian line or the end of a big-endian one.
func fromUTF16(line []byte) []byte {
	stray := len(line) % 2
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().Bytes(line[stray:])
	if len(bytes.TrimSpace(little)) == 0 || json.Valid(little) {
		return little
	}
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewDecoder().Bytes(line[:len(line)-stray])
	if json.Valid(big) {
		return big
	}
	return little
}
