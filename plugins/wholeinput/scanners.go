package wholeinput

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/redpanda-data/benthos/v4/public/service"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/apdex-stream/apdex-stream/internal/source/debezium"
)

const (
	fieldDelimiter = "custom_delimiter"
	fieldMaxSize   = "max_buffer_size"
	fieldOmitEmpty = "omit_empty"

	chunkBytes = 256 << 10
)

func init() {
	service.MustRegisterBatchScannerCreator("lines", service.NewConfigSpec().Stable().
		Summary("Makes a message of each line, of UTF-8 or of UTF-16 with a byte order mark.").
		Fields(
			service.NewStringField(fieldDelimiter).Description("What ends a line, in place of a line break.").Optional(),
			service.NewIntField(fieldMaxSize).Description("The longest line, at most 64 MiB. Of a longer one only the start is passed on, with an error.").
				Default(debezium.MaxMessageBytes),
			service.NewBoolField(fieldOmitEmpty).Description("Leave out empty lines.").Default(false),
		), newLines)
	service.MustRegisterBatchScannerCreator("json_documents", service.NewConfigSpec().Stable().
		Summary("Makes a message of each JSON document, of UTF-8 or of UTF-16 with a byte order mark.").
		Field(service.NewObjectField("").Default(map[string]any{})),
		func(*service.ParsedConfig, *service.Resources) (service.BatchScannerCreator, error) {
			return creator(documents), nil
		})
}

// bounded fails when more than a message's worth has been read since taken was last reset.
type bounded struct {
	io.ReadCloser
	taken int
}

func (b *bounded) Read(p []byte) (int, error) {
	// The margin is for what a scanner reads ahead.
	if b.taken > debezium.MaxMessageBytes+2*chunkBytes {
		return 0, debezium.ErrTooLarge
	}
	n, err := b.ReadCloser.Read(p[:min(len(p), chunkBytes)])
	b.taken += n
	return n, err
}

// creator returns a function that gives the messages of some text, and then io.EOF.
type creator func(text io.Reader) func() (*service.Message, error)

func (c creator) Create(r io.ReadCloser, ack service.AckFunc, _ *service.ScannerSourceDetails) (service.BatchScanner, error) {
	if b, ok := r.(*bounded); ok { // These scanners bound themselves.
		r = b.ReadCloser
	}
	return service.AutoAggregateBatchScannerAcks(scanner{c(transform.NewReader(r, unicode.BOMOverride(transform.Nop))), r}, ack), nil
}

func (creator) Close(context.Context) error { return nil }

type scanner struct {
	next func() (*service.Message, error)
	file io.Closer
}

func (s scanner) NextBatch(context.Context) (service.MessageBatch, error) {
	msg, err := s.next()
	if err != nil {
		return nil, err
	}
	return service.MessageBatch{msg}, nil
}

func (s scanner) Close(context.Context) error { return s.file.Close() }

// documents keeps each as text: parsed, its large numbers would lose digits.
func documents(text io.Reader) func() (*service.Message, error) {
	limited := &bounded{ReadCloser: io.NopCloser(text)}
	decoder := json.NewDecoder(limited)
	return func() (*service.Message, error) {
		var document json.RawMessage
		limited.taken = 0
		if err := decoder.Decode(&document); err != nil {
			return nil, err
		}
		return service.NewMessage(document), nil
	}
}

type lines struct {
	delimiter []byte
	most      int
	omitEmpty bool
}

func newLines(conf *service.ParsedConfig, _ *service.Resources) (service.BatchScannerCreator, error) {
	var (
		l         lines
		delimiter string
		errs      [3]error
	)
	if conf.Contains(fieldDelimiter) {
		delimiter, errs[0] = conf.FieldString(fieldDelimiter)
	}
	l.most, errs[1] = conf.FieldInt(fieldMaxSize)
	l.omitEmpty, errs[2] = conf.FieldBool(fieldOmitEmpty)
	l.delimiter, l.most = []byte(delimiter), min(l.most, debezium.MaxMessageBytes)
	return creator(func(text io.Reader) func() (*service.Message, error) {
		pieces := bufio.NewScanner(text)
		pieces.Buffer(nil, 2*chunkBytes+len(delimiter))
		r := &lineReader{lines: l, pieces: pieces}
		pieces.Split(r.split)
		return r.next
	}), errors.Join(errs[:]...)
}

// lineReader takes a long line in pieces, so that it can drop those past the limit.
type lineReader struct {
	lines
	pieces *bufio.Scanner
	// unfinished says that the last piece did not end its line.
	unfinished bool
	number     int
}

func (r *lineReader) split(data []byte, atEOF bool) (advance int, piece []byte, _ error) {
	r.unfinished = false
	if len(r.delimiter) == 0 {
		advance, piece, _ = bufio.ScanLines(data, atEOF)
	} else if before, _, found := bytes.Cut(data, r.delimiter); found {
		advance, piece = len(before)+len(r.delimiter), before
	} else if atEOF && len(data) > 0 {
		advance, piece = len(data), data
	}
	// What is left could be the start of the line's end.
	if n := len(data) - max(1, len(r.delimiter)); advance == 0 && n >= chunkBytes {
		advance, piece, r.unfinished = n, data[:n], true
	}
	return advance, piece, nil
}

func (r *lineReader) next() (*service.Message, error) {
	var (
		pieces [][]byte
		size   int
	)
	for r.pieces.Scan() {
		size += len(r.pieces.Bytes())
		if size <= r.most || pieces == nil {
			pieces = append(pieces, bytes.Clone(r.pieces.Bytes()))
		}
		if r.unfinished {
			continue
		}
		// The scanner gives what it holds as a last line even when the read has failed.
		if err := r.pieces.Err(); err != nil {
			return nil, err
		}
		switch r.number++; {
		case size > r.most:
			msg := service.NewMessage(debezium.Head(pieces[0], size))
			msg.SetError(r.tooLong())
			return msg, nil
		case len(pieces) > 1:
			return service.NewMessage(bytes.Join(pieces, nil)), nil
		case size > 0 || !r.omitEmpty:
			return service.NewMessage(pieces[0]), nil
		}
		pieces = nil
	}
	if err := r.pieces.Err(); err != nil {
		return nil, err
	}
	return nil, io.EOF
}

func (r *lineReader) tooLong() error {
	if r.most < debezium.MaxMessageBytes {
		return fmt.Errorf("line %d is longer than the scanner's %s of %d bytes: remove that setting", r.number, fieldMaxSize, r.most)
	}
	return fmt.Errorf("line %d: %w", r.number, debezium.ErrTooLarge)
}
