package inspect

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/app/config/envfile"
	"github.com/apdex-stream/apdex-stream/internal/app/config/yamlfile"
	"github.com/apdex-stream/apdex-stream/internal/app/doctor"
	"github.com/apdex-stream/apdex-stream/internal/app/pipelinefile"
	"github.com/apdex-stream/apdex-stream/internal/source/kafka"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	kafkaplugin "github.com/apdex-stream/apdex-stream/plugins/kafka"
)

type topics struct {
	kafka.Source
	pipeline *Pipeline
}

func (p *Pipeline) openKafka(input pipelinefile.Component) (source, error) {
	conf, err := input.Parse(kafkaplugin.InputSpec())
	if err != nil {
		return nil, err
	}
	parsed, err := kafkaplugin.SourceFromParsed(conf)
	return topics{parsed, p}, err
}

func (t topics) check(ctx context.Context, r *doctor.Report, _ *clickhouse.DB) bool {
	return r.Kafka(ctx, t.Source)
}

func (t topics) sample(ctx context.Context, n int) (service.MessageBatch, error) {
	records, err := t.Sample(ctx, n)
	if p := t.pipeline; err == nil {
		err = kafkaplugin.NewKeyCheck(p.host, p.target.tables[p.host.Layout.Table]).Check(records)
	}
	return kafkaplugin.Messages(records, true), err
}

func (topics) close() error { return nil }

// files hold an event on each line.
type files []string

func openFiles(input pipelinefile.Component) source {
	var patterns []string
	for _, item := range yamlfile.Items(yamlfile.Get(input.Config, "paths")) {
		patterns = append(patterns, item.Value)
	}
	return files(envfile.Expand(patterns))
}

func (files) check(context.Context, *doctor.Report, *clickhouse.DB) bool { return true }

func (f files) sample(_ context.Context, n int) (batch service.MessageBatch, err error) {
	for _, path := range f {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		lines := bufio.NewReader(file)
		for i := 0; i < n && err == nil; i++ {
			var line []byte
			if line, err = lines.ReadBytes('\n'); len(line) > 0 {
				batch = append(batch, service.NewMessage(line))
			}
		}
		if _ = file.Close(); err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
	}
	return batch, nil
}

func (files) close() error { return nil }
