package wholeinput

import (
	"bufio"
	"bytes"
	"context"
	"os"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/source"
	"github.com/apdex-stream/apdex-stream/internal/source/debezium"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

func init() {
	host.Inputs["file"] = host.Input{
		Spec: func() *service.ConfigSpec { return service.NewConfigSpec().Field(service.NewStringListField("paths")) },
		Open: func(conf *service.ParsedConfig, _ *host.Pipeline) (host.Source, error) {
			patterns, err := conf.FieldStringList("paths")
			return files(patterns), err
		},
	}
}

// files are the patterns of a `file` input as a host.Source. It takes each line for an event.
type files []string

func (files) Check(context.Context, *clickhouse.DB, *source.Report) bool { return true }

func (f files) Sample(_ context.Context, _ *clickhouse.DB, n int) (batch service.MessageBatch, distinct bool, _ error) {
	paths, err := service.Globs(service.OSFS(), f...)
	for i := 0; i < len(paths) && err == nil; i++ {
		var lines [][]byte
		lines, err = firstLines(paths[i], n)
		batch = append(batch, host.Messages(lines)...)
	}
	return batch, false, err
}

func firstLines(path string, n int) (lines [][]byte, _ error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	scanner := bufio.NewScanner(file)
	scanner.Buffer(nil, debezium.MaxMessageBytes)
	for len(lines) < n && scanner.Scan() {
		lines = append(lines, bytes.Clone(scanner.Bytes()))
	}
	return lines, scanner.Err()
}
