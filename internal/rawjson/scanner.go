package rawjson

import (
	"fmt"
)

// MaxDepth is the deepest nesting accepted. Debezium's deepest message, a schema, has about 10 levels.
const MaxDepth = 128

// ErrTooDeep is the error for a document nested deeper than MaxDepth.
var ErrTooDeep = fmt.Errorf("JSON is nested deeper than the limit of %d levels", MaxDepth)

// scanner checks JSON syntax. It does not check that strings are UTF-8.
type scanner struct {
	data []byte
	at   int
	err  error
}

func (s *scanner) fail(wanted string) bool {
	if s.at >= len(s.data) {
		s.err = fmt.Errorf("JSON ends after %d bytes, where %s should follow", len(s.data), wanted)
	} else {
		s.err = fmt.Errorf("JSON has %q at byte %d, where %s should be", s.data[s.at:s.at+1], s.at+1, wanted)
	}
	return false
}

// peek skips white space and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.at < len(s.data); s.at++ {
		if c := s.data[s.at]; c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	return 0
}

func (s *scanner) expect(c byte, wanted string) bool {
	if s.peek() != c {
		return s.fail(wanted)
	}
	s.at++
	return true
}

func (s *scanner) end() {
	if s.peek(); s.at < len(s.data) {
		s.fail("the end")
	}
}

func (s *scanner) skipValue(depth int) bool {
	switch s.peek() {
	case '"':
		_, ok := s.skipString()
		return ok
	case '{':
		return s.skipMembers('}', depth+1)
	case '[':
		return s.skipMembers(']', depth+1)
	case 't':
		return s.skipWord("true")
	case 'f':
		return s.skipWord("false")
	case 'n':
		return s.skipWord("null")
	default:
		return s.skipNumber()
	}
}

func (s *scanner) skipMembers(closer byte, depth int) bool {
	if depth > MaxDepth {
		s.err = ErrTooDeep
		return false
	}
	s.at++
	for first := true; s.peek() != closer; first = false {
		if !first && !s.expect(',', "a comma or a closing bracket") {
			return false
		}
		if closer == '}' {
			if s.peek() != '"' {
				return s.fail("a name in double quotes")
			}
			if _, ok := s.skipString(); !ok || !s.expect(':', "a colon") {
				return false
			}
		}
		if !s.skipValue(depth) {
			return false
		}
	}
	s.at++
	return true
}

func (s *scanner) skipWord(word string) bool {
	if end := s.at + len(word); end <= len(s.data) && string(s.data[s.at:end]) == word {
		s.at = end
		return true
	}
	return s.fail("a value")
}

func (s *scanner) accept(a, b byte) bool {
	if s.at < len(s.data) && (s.data[s.at] == a || s.data[s.at] == b) {
		s.at++
		return true
	}
	return false
}

func (s *scanner) skipDigits(wanted string) bool {
	i := digitsUntil(s.data, s.at)
	if i == s.at {
		return s.fail(wanted)
	}
	s.at = i
	return true
}

func (s *scanner) skipNumber() bool {
	s.accept('-', '-')
	if !s.accept('0', '0') && !s.skipDigits("a value") {
		return false
	}
	if s.accept('.', '.') && !s.skipDigits("a digit") {
		return false
	}
	if s.accept('e', 'E') {
		s.accept('+', '-')
		return s.skipDigits("a digit")
	}
	return true
}

func (s *scanner) skipString() (escaped, ok bool) {
	data, i := s.data, s.at+1
	for {
		i = plainUntil(data, i)
		if i < len(data) && data[i] == '"' {
			s.at = i + 1
			return escaped, true
		}
		s.at = i
		if i+1 >= len(data) || data[i] != '\\' {
			return escaped, s.fail("the rest of a string")
		}
		escaped = true
		switch data[i+1] {
		case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
			i += 2
		default:
			if unicodeEscape(data[i:]) < 0 {
				return escaped, s.fail("a valid escape")
			}
			i += 6
		}
	}
}
