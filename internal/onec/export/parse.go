// Package export reads the XML files in which 1C's standard subsystems library exports its time
// measurements, and makes of them the events that the register itself would give.
//
// parse.go and values.go read one document, file.go opens files and zips, and folder.go finds new ones.
// reader.go stores them. history.go tells when targets changed, and formats.go what may share a domain.
package export

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/orisano/gosax"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits on a document.
const (
	maxDepth      = 32
	maxTagBytes   = 1 << 20
	maxValueBytes = 16 << 10
	bufferBytes   = 64 << 10
)

var (
	errForeign    = errors.New("it is not an export of 1C's time measurements")
	errUnfinished = errors.New("the file ends too early: it is cut short, or still being written")
	errLongTag    = fmt.Errorf("a tag or a text is over the limit of %d MB", maxTagBytes>>20)
)

// lineError is a mistake at a line of a document.
type lineError struct {
	line int
	err  error
}

func (e lineError) Error() string { return fmt.Sprintf("line %d: %v", e.line, e.err) }
func (e lineError) Unwrap() error { return e.err }

// visitor takes a document's elements. It must not keep their byte slices.
type visitor interface {
	operation(*element) error
	measurement(*measurement) error
}

// parser reads documents, one after another.
type parser struct {
	text   *bufio.Reader
	input  boundedReader
	tokens *gosax.Reader
	starts startWatch

	visit  visitor
	line   int
	open   [][]byte
	rooted bool
	// within says that the open child of the root is a key operation.
	within bool
	parent element
	row    measurement
}

func newParser() *parser {
	return &parser{text: bufio.NewReaderSize(nil, 1024), tokens: gosax.NewReaderSize(nil, bufferBytes)}
}

// boundedReader keeps the tokenizer, whose buffer grows to hold any token, from reading on for ever.
type boundedReader struct {
	io.Reader
	unparsed int
}

func (b *boundedReader) Read(p []byte) (int, error) {
	if b.unparsed > maxTagBytes {
		return 0, errLongTag
	}
	n, err := b.Reader.Read(p[:min(len(p), bufferBytes)])
	b.unparsed += n
	return n, err
}

var declaredEncoding = regexp.MustCompile(`^\s*<\?xml[^>]*\sencoding\s*=\s*["']([^"']+)`)

// decode returns a document as UTF-8. A byte order mark outranks the declaration, which editors leave as it was.
func (p *parser) decode(r io.Reader) io.Reader {
	p.text.Reset(r)
	head, _ := p.text.Peek(200) // Reading on meets the error again.
	var fallback transform.Transformer = transform.Nop
	if match := declaredEncoding.FindSubmatch(head); match != nil && !bytes.HasPrefix(bytes.ToLower(match[1]), []byte("utf")) {
		if named, err := htmlindex.Get(string(match[1])); err == nil {
			fallback = named.NewDecoder()
		}
	}
	return transform.NewReader(p.text, unicode.BOMOverride(fallback))
}

// parse passes a document's elements to visit.
func (p *parser) parse(r io.Reader, visit visitor) error {
	p.input = boundedReader{Reader: p.decode(r)}
	p.tokens.Reset(&p.input)
	p.starts.reset()
	p.visit, p.line, p.open, p.rooted = visit, 1, p.open[:0], false
	for {
		token, err := p.tokens.Event()
		if err == nil && token.Type() == gosax.EventEOF && p.rooted && len(p.open) == 0 {
			return p.starts.verdict()
		}
		// Counted first, since attributes are unescaped in place.
		lines := bytes.Count(token.Bytes, []byte{'\n'})
		p.input.unparsed -= len(token.Bytes)
		if err == nil {
			err = p.token(token)
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = errUnfinished
		}
		if errors.Is(err, errForeign) {
			return err
		}
		if err != nil {
			return lineError{p.line, err}
		}
		p.line += lines
	}
}

func (p *parser) token(token gosax.Event) error {
	switch token.Type() {
	case gosax.EventStart:
		return p.start(token.Bytes)
	case gosax.EventEnd:
		name, _ := gosax.Name(token.Bytes)
		if len(p.open) == 0 || !bytes.Equal(name, p.open[len(p.open)-1]) {
			return fmt.Errorf("the end tag %s closes no open element", excerpt(name))
		}
		p.open = p.open[:len(p.open)-1]
	case gosax.EventText, gosax.EventCData:
		return p.content(bytes.TrimSpace(token.Bytes))
	case gosax.EventDocType:
		return fmt.Errorf("%w: it has a DOCTYPE", errForeign)
	case gosax.EventComment, gosax.EventProcessingInstruction:
	default:
		return errUnfinished
	}
	return nil
}

// content refuses text, which an export never has. It may be what is left of an element.
func (p *parser) content(text []byte) error {
	switch {
	case len(text) == 0:
		return nil
	case len(bytes.Trim(text, "\x00")) == 0, !p.rooted && bytes.HasPrefix([]byte("\ufeff"), text):
		return errUnfinished
	case !p.rooted:
		return fmt.Errorf("%w: it is not XML", errForeign)
	case len(p.open) > 2, len(p.open) == 2 && !p.within:
		return nil
	}
	return errors.New("there is text between the elements, so the file is damaged")
}

func (p *parser) start(tag []byte) (err error) {
	closed := bytes.HasSuffix(tag, []byte("/>"))
	name, attributes := gosax.Name(tag)
	switch depth := len(p.open); {
	case depth == maxDepth:
		return fmt.Errorf("elements are nested deeper than the limit of %d", maxDepth)
	case depth == 0:
		err = p.root(name, attributes)
	case bytes.IndexByte(tag[1:], '<') >= 0:
		return errors.New("a tag has a < within it, so the file is damaged")
	case is(name, "measurement") && depth == 2 && p.within:
		err = p.measurement(attributes)
	case is(name, "measurement"):
		return errors.New("a measurement is not directly within a KeyOperation")
	case is(name, "KeyOperation") && depth == 1:
		p.within = true
		if err = p.parent.read(attributes); err == nil {
			err = p.visit.operation(&p.parent)
		}
	case depth == 1:
		p.within = false
	}
	if !closed {
		p.open = append(p.open, bytes.Clone(name))
	}
	return err
}

func (p *parser) root(name, attributes []byte) error {
	if p.rooted {
		return errors.New("a second document starts here: give it a file of its own")
	}
	if !is(name, "Performance") {
		return fmt.Errorf("%w: its root element is %s, not Performance", errForeign, excerpt(name))
	}
	declaration := "xmlns"
	if prefix, _, found := bytes.Cut(name, []byte(":")); found {
		declaration += ":" + string(prefix)
	}
	p.rooted = true
	return eachAttribute(attributes, func(key, value []byte) error {
		if string(key) == declaration && len(value) > 0 && !strings.Contains(strings.ToLower(string(value)), "apdexexport") {
			return fmt.Errorf("%w: its namespace is %s", errForeign, excerpt(value))
		}
		return nil
	})
}

func (p *parser) measurement(attributes []byte) error {
	present, err := p.row.read(attributes, &p.parent)
	if err == nil && present {
		err = p.starts.observe(&p.row, &p.parent)
	}
	if err != nil || !present {
		return err
	}
	return p.visit.measurement(&p.row)
}

func local(name []byte) []byte { return name[bytes.IndexByte(name, ':')+1:] }

// is compares a name whatever its prefix and letter case.
func is(name []byte, want string) bool { return bytes.EqualFold(local(name), []byte(want)) }

func eachAttribute(rest []byte, visit func(key, value []byte) error) error {
	for len(rest) > 0 {
		attribute, more, err := gosax.NextAttribute(rest)
		if err == nil && attribute.Key == nil {
			return nil
		}
		if err != nil || len(attribute.Value) < 2 {
			return errors.New("a tag has an attribute with no quoted value, so the file is damaged")
		}
		value, err := gosax.Unescape(attribute.Value[1 : len(attribute.Value)-1])
		switch {
		case err != nil:
			return fmt.Errorf("%s has an & that is not written as &amp;", excerpt(attribute.Key))
		case len(value) > maxValueBytes:
			return fmt.Errorf("%s is over the limit of %d KB", excerpt(attribute.Key), maxValueBytes>>10)
		case !utf8.Valid(value):
			return fmt.Errorf("%s is not UTF-8 text: take the file as 1C wrote it, or save it as UTF-8", excerpt(attribute.Key))
		}
		if err := visit(attribute.Key, value); err != nil {
			return err
		}
		rest = more
	}
	return nil
}

// excerpt shows text from a file in a message.
func excerpt(text []byte) string { return fmt.Sprintf("%.80q", text) }
