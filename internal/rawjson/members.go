package rawjson

// Members holds one object's members by their place. The objects of a stream repeat their names, so it
// compares the text between the values with the last object's, and scans only the values.
// The zero value is ready for use.
type Members struct {
	// Names are unescaped. They stay as they are until Renamed is set.
	Names  [][]byte
	Values []Value
	// Renamed says that Names may not be those of the object before.
	Renamed bool

	// gaps are the text before each value, and after the last. There are none after an error.
	gaps [][]byte
	text []byte
}

// Read reads a document that must be exactly one object.
func (m *Members) Read(object []byte) error {
	if end := m.repeat(object, 0, 1); end > 0 && end == len(object) {
		return nil
	}
	var f Fields
	f.Reset(object)
	m.learn(&f, 0)
	return f.err
}

// ReadMembers consumes the current member's value into m, and returns it. If that is no object, it
// consumes nothing and returns nil.
func (f *Fields) ReadMembers(m *Members) Value {
	if f.peek() != '{' || f.depth >= MaxDepth {
		return nil
	}
	start := f.at
	if end := m.repeat(f.data, start, f.depth+1); end > 0 {
		f.at = end
		return f.data[start:end:end]
	}
	var inner Fields
	f.Enter(&inner)
	m.learn(&inner, start)
	return f.Leave(&inner)
}

// repeat returns the end of an object that differs from the last only in its values, or 0.
func (m *Members) repeat(data []byte, at, depth int) int {
	for i, gap := range m.gaps {
		if len(data)-at < len(gap) || string(data[at:at+len(gap)]) != string(gap) {
			return 0
		}
		at += len(gap)
		if i == len(m.Values) {
			m.Renamed = false
			return at
		}
		if at == len(data) {
			return 0
		}
		end := 0
		switch first := data[at]; {
		case first == '"':
			end = stringEnd(data, at)
		case first-'1' <= 8:
			end = integerEnd(data, at)
		case first <= ' ':
			return 0
		}
		if end == 0 {
			s := scanner{data: data, at: at}
			if !s.skipValue(depth) {
				return 0
			}
			end = s.at
		}
		m.Values[i], at = data[at:end:end], end
	}
	return 0
}

// learn walks an object whose text starts at the given place.
func (m *Members) learn(f *Fields, at int) {
	*m = Members{Names: m.Names[:0], Values: m.Values[:0], Renamed: true, gaps: m.gaps[:0], text: m.text[:0]}
	keep := func(text []byte) []byte {
		m.text = append(m.text, text...)
		return m.text[len(m.text)-len(text):]
	}
	for ; f.Next(); at = f.at {
		m.gaps = append(m.gaps, keep(f.data[at:f.at-len(f.value)]))
		m.Names, m.Values = append(m.Names, keep(f.key)), append(m.Values, f.value)
	}
	if m.gaps = append(m.gaps, keep(f.data[at:f.at])); f.err != nil {
		m.gaps = m.gaps[:0]
	}
}
