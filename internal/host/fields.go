package host

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// Fields reads a component's config and collects every mistake, so that one run reports them all.
// An optional field that is absent reads as its zero value.
type Fields struct {
	*service.ParsedConfig
	mistakes *[]error
}

// FieldsOf starts reading a config.
func FieldsOf(conf *service.ParsedConfig) Fields { return Fields{conf, new([]error)} }

// Err returns the mistakes so far.
func (f Fields) Err() error { return errors.Join(*f.mistakes...) }

// Require records a mistake unless ok.
func (f Fields) Require(ok bool, format string, args ...any) {
	if !ok {
		*f.mistakes = append(*f.mistakes, fmt.Errorf(format, args...))
	}
}

// Field reads a field with one of f's Field methods.
func Field[T any](f Fields, read func(...string) (T, error), path ...string) (value T) {
	if !f.Contains(path...) {
		return value
	}
	value, err := read(path...)
	f.Require(err == nil, "%s: %w", strings.Join(path, "."), err)
	return value
}

func (f Fields) Text(path ...string) string            { return Field(f, f.FieldString, path...) }
func (f Fields) Texts(path ...string) []string         { return Field(f, f.FieldStringList, path...) }
func (f Fields) Int(path ...string) int                { return Field(f, f.FieldInt, path...) }
func (f Fields) Flag(path ...string) bool              { return Field(f, f.FieldBool, path...) }
func (f Fields) Duration(path ...string) time.Duration { return Field(f, f.FieldDuration, path...) }

// Section returns the fields below a path.
func (f Fields) Section(path ...string) Fields { return Fields{f.Namespace(path...), f.mistakes} }

// Items returns the fields of each object in a list.
func (f Fields) Items(path ...string) (items []Fields) {
	for _, item := range Field(f, f.FieldObjectList, path...) {
		items = append(items, Fields{item, f.mistakes})
	}
	return items
}
