// Package wholeinput replaces Benthos's file and stdin inputs, and two of its scanners, under their own
// names and fields. Benthos's log what they cannot read, drop the rest of it, and end as if they had
// read all. These read all, or stop the pipeline with the cause.
package wholeinput

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	// Benthos's own must be registered first, to be replaced.
	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/redpanda-data/benthos/v4/public/service/codec"

	"github.com/apdex-stream/apdex-stream/internal/host"
)

const (
	fieldPaths  = "paths"
	fieldDelete = "delete_on_finish"

	standardInput = "standard input"
	whole         = "What cannot be read to its end stops the pipeline, once the messages before it are stored. A message has at most 64 MiB."
)

func init() {
	service.MustRegisterBatchInput("stdin", spec("Reads standard input.").Description(whole), newInput)
	service.MustRegisterBatchInput("file", fileSpec(), newInput)
}

func spec(summary string) *service.ConfigSpec {
	return service.NewConfigSpec().Stable().Categories("Local").Summary(summary).
		Fields(codec.DeprecatedCodecFields("lines")...).Field(service.NewAutoRetryNacksToggleField())
}

func fileSpec() *service.ConfigSpec {
	return spec("Reads files, one after another.").
		Description(whole+" Each has the metadata `path`, `mod_time` and `mod_time_unix`.").
		Fields(
			service.NewStringListField(fieldPaths).Description("Files, or patterns with * and **. Each must match a file."),
			service.NewBoolField(fieldDelete).Description("Delete each file once all of it is stored.").Default(false).Advanced(),
		)
}

// input is used by one goroutine at a time.
type input struct {
	pipeline *host.Pipeline
	scanners codec.DeprecatedFallbackCodec
	deletes  bool

	// unread are the names of the sources that have not been opened.
	unread  []string
	open    func(name string) (*opened, error)
	current *opened
	// failure is reported by Close, when all that was read has been acknowledged.
	failure error
}

// opened is the file that is being read.
type opened struct {
	name string
	// modified is zero for standard input.
	modified time.Time
	reader   *bounded
	scanner  codec.DeprecatedFallbackStream
	messages int
	// cut is set once a message has been passed on in part.
	cut bool
}

func newInput(conf *service.ParsedConfig, res *service.Resources) (_ service.BatchInput, err error) {
	in := &input{pipeline: host.Of(res), unread: []string{standardInput}, open: openStdin}
	if in.scanners, err = codec.DeprecatedCodecFromParsed(conf); err != nil {
		return nil, err
	}
	if conf.Contains(fieldPaths) {
		patterns, err := conf.FieldStringList(fieldPaths)
		if err != nil {
			return nil, err
		}
		if in.deletes, err = conf.FieldBool(fieldDelete); err != nil {
			return nil, err
		}
		in.open = openFile
		in.unread, in.failure = expand(patterns)
	}
	return service.AutoRetryNacksBatchedToggled(conf, in)
}

func expand(patterns []string) (files []string, _ error) {
	if len(patterns) == 0 {
		return nil, errors.New("paths names no file")
	}
	taken := map[string]bool{}
	for _, pattern := range patterns {
		matches, err := service.Globs(service.OSFS(), pattern)
		if err != nil {
			return nil, fmt.Errorf("paths: %q: %w", pattern, err)
		}
		matches = slices.DeleteFunc(matches, func(path string) bool {
			info, err := os.Stat(path)
			return errors.Is(err, os.ErrNotExist) || err == nil && info.IsDir()
		})
		if len(matches) == 0 {
			dir, _ := os.Getwd()
			return nil, fmt.Errorf("paths: no file matches %q, so nothing was read; a relative path starts from %s", pattern, dir)
		}
		for _, path := range matches {
			if !taken[path] {
				files, taken[path] = append(files, path), true
			}
		}
	}
	return files, nil
}

func openStdin(name string) (*opened, error) {
	return &opened{name: name, reader: &bounded{ReadCloser: io.NopCloser(os.Stdin)}}, nil
}

func openFile(path string) (*opened, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &opened{name: path, modified: info.ModTime().UTC(), reader: &bounded{ReadCloser: file}}, nil
}

func (*input) Connect(context.Context) error { return nil }

func (in *input) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	for in.failure == nil && (in.current != nil || len(in.unread) > 0) {
		if in.current == nil {
			in.failure = in.begin()
			continue
		}
		s := in.current
		batch, ack, err := s.scanner.NextBatch(ctx)
		switch {
		case err == nil && len(batch) == 0:
			_ = ack(ctx, nil)
		case err == nil:
			s.label(batch)
			return batch, ack, nil
		case ctx.Err() != nil:
			return nil, nil, ctx.Err()
		// Only the bare io.EOF is the end. A wrapped one is a file that was cut short.
		case errors.Is(err, io.EOF) && errors.Unwrap(err) == nil:
			_ = s.scanner.Close(ctx)
			in.current = nil
		default:
			in.failure = fmt.Errorf("%s cannot be read past its first %d messages: %w; correct it and run this again, which stores nothing twice",
				s.name, s.messages, err)
		}
	}
	// A Benthos build of one's own has no named pipeline to fail. It logs this and asks again, and never ends as if all were read.
	if in.failure != nil && in.pipeline.Name == "" {
		return nil, nil, in.failure
	}
	return nil, nil, service.ErrEndOfInput
}

func (in *input) begin() error {
	s, err := in.open(in.unread[0])
	if err != nil {
		return err
	}
	details := service.NewScannerSourceDetails()
	details.SetName(s.name)
	s.scanner, err = in.scanners.Create(s.reader, func(_ context.Context, err error) error {
		if err != nil || !in.deletes || s.cut {
			return nil
		}
		return os.Remove(s.name)
	}, details)
	if err != nil {
		return errors.Join(fmt.Errorf("%s cannot be read: %w", s.name, err), s.reader.Close())
	}
	in.current, in.unread = s, in.unread[1:]
	return nil
}

func (s *opened) label(batch service.MessageBatch) {
	s.messages, s.reader.taken = s.messages+len(batch), 0
	for _, msg := range batch {
		s.cut = s.cut || msg.GetError() != nil
		if !s.modified.IsZero() {
			msg.MetaSetMut("path", s.name)
			msg.MetaSetMut("mod_time_unix", s.modified.Unix())
			msg.MetaSetMut("mod_time", s.modified.Format(time.RFC3339))
		}
	}
}

func (in *input) Close(ctx context.Context) error {
	if in.failure != nil {
		in.pipeline.Fail(in.failure)
	}
	if in.current != nil {
		return in.current.scanner.Close(ctx)
	}
	return nil
}
