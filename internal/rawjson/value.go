package rawjson

import (
	"bytes"
	"encoding/hex"
	"unicode/utf16"
	"unicode/utf8"
)

// Value is one valid JSON value, as it is written. It is empty for a member that is absent.
type Value []byte

// Kind is the JSON type of a Value.
type Kind byte

// The kinds. An empty Value is Null.
const (
	Null Kind = iota
	Bool
	Number
	String
	Array
	Object
)

// Kind returns v's type.
func (v Value) Kind() Kind {
	if len(v) == 0 {
		return Null
	}
	switch v[0] {
	case 'n':
		return Null
	case 't', 'f':
		return Bool
	case '"':
		return String
	case '[':
		return Array
	case '{':
		return Object
	default:
		return Number
	}
}

// Text returns a string's content, or any other value as it is written. A string with escapes is
// decoded into *buf, so the result is valid until buf's next use.
func (v Value) Text(buf *[]byte) []byte {
	if v.Kind() != String {
		return v
	}
	text := v[1 : len(v)-1]
	if bytes.IndexByte(text, '\\') < 0 {
		return text
	}
	*buf = appendUnescaped((*buf)[:0], text)
	return *buf
}

// Excerpt returns the start of v, for an error message.
func (v Value) Excerpt() string {
	const most = 60
	if len(v) <= most {
		return string(v)
	}
	return string(bytes.ToValidUTF8(v[:most], nil)) + "..."
}

func appendUnescaped(dst, text []byte) []byte {
	for {
		i := bytes.IndexByte(text, '\\')
		if i < 0 {
			return append(dst, text...)
		}
		dst, text = append(dst, text[:i]...), text[i:]
		if text[1] != 'u' {
			dst, text = append(dst, unescaped[text[1]]), text[2:]
			continue
		}
		r := unicodeEscape(text)
		text = text[6:]
		if pair := utf16.DecodeRune(r, unicodeEscape(text)); pair != utf8.RuneError {
			r, text = pair, text[6:]
		}
		dst = utf8.AppendRune(dst, r)
	}
}

var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// unicodeEscape returns the code of the \uXXXX that b starts with, or -1.
func unicodeEscape(b []byte) rune {
	var code [2]byte
	if len(b) < 6 || b[0] != '\\' || b[1] != 'u' {
		return -1
	}
	if _, err := hex.Decode(code[:], b[2:6]); err != nil {
		return -1
	}
	return rune(code[0])<<8 | rune(code[1])
}

// AppendString appends text, which must be UTF-8, as a JSON string.
func AppendString[T ~string | ~[]byte](dst []byte, text T) []byte {
	dst = append(dst, '"')
	for start := 0; ; {
		i := plainUntil([]byte(text), start)
		dst, start = append(dst, text[start:i]...), i+1
		switch {
		case i == len(text):
			return append(dst, '"')
		case text[i] >= ' ':
			dst = append(dst, '\\', text[i])
		default:
			dst = hex.AppendEncode(append(dst, `\u00`...), []byte{text[i]})
		}
	}
}
