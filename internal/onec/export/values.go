package export

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/apdex-stream/apdex-stream/internal/onec"
	"github.com/apdex-stream/apdex-stream/internal/rawjson"
)

// operation is what a file says of an item of the catalog.
type operation struct {
	Name     string
	Title    string
	TargetMS int64
	Priority int64
	PerUnit  bool
}

// element is a KeyOperation. From format 1.0.0.2 there is one for each operation and comment.
type element struct {
	id uuid.UUID
	operation
	// These are its measurements', unless they have their own.
	comment []byte
	failed  bool
}

// measurement is a measurement element.
type measurement struct {
	// start is in the register's milliseconds. dated says that the file had it as a date, as the formats
	// before 1.0.0.2 do, and scientific as a number with an exponent.
	start                       int64
	dated, scientific           bool
	recorded                    time.Time
	session, durationMS, weight int64
	user, comment               []byte
	failed                      bool
}

// lower returns an attribute's name with no prefix, in lower case. No name that is read is longer than buf.
func lower(buf *[16]byte, key []byte) []byte {
	if bytes.HasPrefix(key, []byte("xmlns")) {
		return nil
	}
	name := buf[:copy(buf[:], local(key))]
	for i, c := range name {
		if 'A' <= c && c <= 'Z' {
			name[i] += 'a' - 'A'
		}
	}
	return name
}

func (e *element) read(attributes []byte) error {
	*e = element{comment: e.comment[:0]}
	var (
		buf              [16]byte
		hasID, hasTarget bool
	)
	err := eachAttribute(attributes, func(key, value []byte) (err error) {
		switch string(lower(&buf, key)) {
		case "uid":
			hasID = true
			if e.id, err = uuid.ParseBytes(bytes.TrimSpace(value)); err != nil {
				err = errors.New("is not a UUID")
			}
		case "name":
			e.Title = string(value)
		case "namefull":
			e.Name = string(value)
		case "targetvalue":
			hasTarget = true
			e.TargetMS, err = milliseconds(value)
		case "priority":
			e.Priority, err = whole(value)
		case "long":
			e.PerUnit, err = boolean(value)
		case "comment":
			e.comment = append(e.comment, value...)
		case "runningerror":
			e.failed, err = boolean(value)
		}
		return badValue(key, value, err)
	})
	if e.Name == "" {
		e.Name = e.Title
	}
	if err == nil && (!hasID || !hasTarget) {
		return errors.New("a KeyOperation lacks the attribute uid or targetValue")
	}
	return err
}

// required are the attributes that make a measurement's key.
var required = [...]string{"value", "tUtc", "tSaveUTC", "sessionNumber"}

// read reports false for the nil element that the schema allows.
func (m *measurement) read(attributes []byte, parent *element) (present bool, _ error) {
	*m = measurement{weight: 1, comment: parent.comment, failed: parent.failed}
	var (
		buf   [16]byte
		has   [len(required)]bool
		isNil bool
	)
	err := eachAttribute(attributes, func(key, value []byte) (err error) {
		switch string(lower(&buf, key)) {
		case "value":
			has[0] = true
			m.durationMS, err = milliseconds(value)
		case "tutc":
			has[1], err = true, m.readStart(value)
		case "tsaveutc":
			has[2] = true
			m.recorded, err = dateTime(value)
			m.recorded = m.recorded.Truncate(time.Second)
		case "sessionnumber":
			has[3] = true
			m.session, err = whole(value)
		case "weight":
			m.weight, err = whole(value)
		case "username":
			m.user = value
		case "comment":
			m.comment = value
		case "runningerror":
			m.failed, err = boolean(value)
		case "nil":
			isNil, err = boolean(value)
		}
		return badValue(key, value, err)
	})
	if err != nil || isNil && !has[0] {
		return false, err
	}
	for i, name := range required {
		if !has[i] {
			return false, fmt.Errorf("a measurement lacks the attribute %s", name)
		}
	}
	return true, nil
}

func (m *measurement) readStart(value []byte) (err error) {
	m.dated = bytes.IndexByte(value, ':') >= 0
	if !m.dated {
		m.scientific = bytes.ContainsAny(value, "eE")
		m.start, err = whole(value)
		return err
	}
	started, err := dateTime(value)
	m.start = onec.StartValue(started)
	return err
}

func badValue(key, value []byte, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s=%s %w", key, excerpt(value), err)
}

// digits returns a number of XML Schema in the form that rawjson reads.
func digits(value []byte) []byte { return bytes.TrimPrefix(bytes.TrimSpace(value), []byte("+")) }

func whole(value []byte) (int64, error) {
	n, err := rawjson.Scaled(digits(value), 0)
	if err != nil {
		return 0, errors.New("is not a whole number")
	}
	return n, nil
}

// milliseconds reads seconds. The register has three decimal places, so any others are a float's noise.
func milliseconds(value []byte) (int64, error) {
	if ms, err := rawjson.Scaled(digits(value), 3); err == nil {
		return ms, nil
	}
	seconds, err := strconv.ParseFloat(string(digits(value)), 64)
	if err != nil || !(math.Abs(seconds) < 1e12) {
		return 0, errors.New("is not a number of seconds, such as 0.054")
	}
	return int64(math.Round(seconds * 1000)), nil
}

func boolean(value []byte) (bool, error) {
	flag, err := strconv.ParseBool(string(bytes.TrimSpace(value)))
	if err != nil {
		return false, errors.New("is neither true nor false")
	}
	return flag, nil
}

// dateTime takes a time with no zone for UTC.
func dateTime(value []byte) (time.Time, error) {
	var (
		buf [40]byte
		t   time.Time
	)
	text := append(buf[:0], bytes.TrimSpace(value)...)
	if len(text) > 10 && text[10] == ' ' {
		text[10] = 'T'
	}
	if len(text) > 10 && !bytes.ContainsAny(text[10:], "Z+-") {
		text = append(text, 'Z')
	}
	if t.UnmarshalText(text) != nil {
		return t, errors.New("is not a time such as 2024-08-24T20:23:26")
	}
	return t.UTC(), nil
}
