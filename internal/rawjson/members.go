package rawjson

// Members holds one object's members by their place. The objects of a stream repeat their names, so it
// compares the text between the values with the last object's, and scans only the values.
// The zero value is ready for use.
type Members struct {
	// Names are unescaped. They stay as they are while Layout does, which is never zero after a read.
	Names  [][]byte
	Values []Value
	Layout int

	// object is the text that Values are in, or nil after an error.
	object []byte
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

// Holds reports whether the very bytes of object are those that m has read last. m may be nil.
func (m *Members) Holds(object []byte) bool {
	return m != nil && len(object) > 0 && len(object) == len(m.object) && &object[0] == &m.object[0]
}

// repeat returns the end of an object that differs from the last only in its values, or 0.
func (m *Members) repeat(data []byte, at, depth int) int {
	start := at
	for i, gap := range m.gaps {
		if len(data)-at < len(gap) || string(data[at:at+len(gap)]) != string(gap) {
			return 0
		}
		at += len(gap)
		if i == len(m.Values) {
			m.object = data[start:at]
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
	*m = Members{Names: m.Names[:0], Values: m.Values[:0], Layout: m.Layout + 1, gaps: m.gaps[:0], text: m.text[:0]}
	start := at
	keep := func(text []byte) []byte {
		m.text = append(m.text, text...)
		return m.text[len(m.text)-len(text):]
	}
	for ; f.Next(); at = f.at {
		m.gaps = append(m.gaps, keep(f.data[at:f.at-len(f.value)]))
		m.Names, m.Values = append(m.Names, keep(f.key)), append(m.Values, f.value)
	}
	if f.err != nil {
		m.gaps = m.gaps[:0]
		return
	}
	m.gaps, m.object = append(m.gaps, keep(f.data[at:f.at])), f.data[start:f.at]
}
