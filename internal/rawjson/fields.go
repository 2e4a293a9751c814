// Package rawjson walks JSON objects without building a tree, and hands out values as slices of
// the input. A row so passes from one component to the next with no copy and no map. BenchmarkRow finds it
// about ten times as fast as encoding/json, and the fuzz test holds the two equal.
package rawjson

import "bytes"

// Fields iterates over the members of one JSON object. The zero value is ready for Reset.
type Fields struct {
	scanner
	key, keyBuf []byte
	value       Value
	started     bool
	done        bool
	depth       int
}

// Reset starts on a document that must be exactly one object.
func (f *Fields) Reset(object []byte) { f.open(object, 0, 1) }

func (f *Fields) open(data []byte, at, depth int) {
	*f = Fields{scanner: scanner{data: data, at: at}, keyBuf: f.keyBuf, depth: depth}
	f.expect('{', "an object")
}

// Next moves to the next member, whose value it has checked. After false, see Err.
func (f *Fields) Next() bool { return f.NextKey() && f.ReadValue() != nil }

// NextKey moves to the next member and stops before its value, which the caller must then consume
// with ReadValue, SkipKnown or Enter.
func (f *Fields) NextKey() bool {
	if f.err != nil || f.done {
		return false
	}
	// Nearly every name follows a comma at once, has no escape, and is followed by its colon.
	if rest := f.data[f.at:]; f.started && len(rest) > 2 && rest[0] == ',' && rest[1] == '"' {
		if end := plainUntil(rest, 2); end+1 < len(rest) && rest[end] == '"' && rest[end+1] == ':' {
			f.key, f.at = rest[2:end], f.at+end+2
			return true
		}
	}
	if f.peek() == '}' {
		f.at++
		f.done = true
		if f.depth == 1 {
			f.end()
		}
		return false
	}
	if f.started && !f.expect(',', "a comma or }") {
		return false
	}
	f.started = true
	if f.peek() != '"' {
		return f.fail("a name in double quotes")
	}
	start := f.at
	escaped, ok := f.skipString()
	if !ok {
		return false
	}
	f.key = f.data[start+1 : f.at-1]
	if escaped {
		f.keyBuf = appendUnescaped(f.keyBuf[:0], f.key)
		f.key = f.keyBuf
	}
	return f.expect(':', "a colon")
}

// ReadValue consumes the current member's value. It returns nil when that is not valid JSON.
func (f *Fields) ReadValue() Value {
	first := f.peek()
	start, end := f.at, 0
	switch {
	case first == '"':
		end = stringEnd(f.data, start)
	case first-'1' <= 8:
		end = integerEnd(f.data, start)
	}
	if end == 0 {
		if !f.skipValue(f.depth) {
			f.value = nil
			return nil
		}
		end = f.at
	}
	f.at, f.value = end, f.data[start:end:end]
	return f.value
}

// SkipKnown consumes the current member's value if it is the given object, which an earlier
// ReadValue returned. Comparing is many times faster than scanning.
func (f *Fields) SkipKnown(object Value) bool {
	if f.peek() != '{' || len(object) == 0 || !bytes.HasPrefix(f.data[f.at:], object) {
		return false
	}
	f.at += len(object)
	return true
}

// Enter starts inner on the current member's value if that is an object, so that it is scanned
// once. Walk inner to its end, then call Leave.
func (f *Fields) Enter(inner *Fields) bool {
	if f.peek() != '{' || f.depth >= MaxDepth {
		return false
	}
	inner.open(f.data, f.at, f.depth+1)
	return true
}

// Leave continues after the object that Enter began, and returns that object.
func (f *Fields) Leave(inner *Fields) Value {
	start := f.at
	f.at, f.err = inner.at, inner.err
	return f.data[start:f.at:f.at]
}

// Key returns the member's unescaped name, valid until the next member.
func (f *Fields) Key() []byte { return f.key }

// Value returns the member's value.
func (f *Fields) Value() Value { return f.value }

// Err returns why the iteration ended early, or nil.
func (f *Fields) Err() error { return f.err }
