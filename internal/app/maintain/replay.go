package maintain

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/store/deadletter"
)

// Replayed counts what became of a pipeline's dead letters.
type Replayed struct {
	// Done were taken by the pipeline, and are removed.
	Done int
	// Failed stay with their new reason, of which Reason is the first.
	Failed int
	Reason string
	// TooOld stay as they were: see deadletter.Letter.
	TooOld int
}

// Replay passes the pipeline's dead letters, or those with the given ids, through its processors again.
// A letter is removed only once its rows are stored, so an interrupted replay is safe to repeat.
func (p *Pipeline) Replay(ctx context.Context, ids []string) (result Replayed, err error) {
	// A letter that fails again may get a new id, and must not be taken a second time.
	began := time.Now()
	err = deadletter.Pages(ctx, p.DB, deadletter.Filter{Pipelines: p.names, Owner: p.File.Owner()}, ids, func(page []deadletter.Letter) error {
		page = slices.DeleteFunc(page, func(l deadletter.Letter) bool {
			if !l.Replayable {
				result.TooOld++
				return true
			}
			return !l.FailedAt.Before(began.Truncate(time.Millisecond))
		})
		return p.replay(ctx, page, &result)
	})
	return result, err
}

func (p *Pipeline) replay(ctx context.Context, letters []deadletter.Letter, result *Replayed) error {
	var opened []deadletter.Letter
	for _, l := range letters {
		event, err := p.writer.Seal(p.host).Open(l)
		if err != nil {
			result.Failed, result.Reason = result.Failed+1, cmp.Or(result.Reason, err.Error())
			continue
		}
		l.Raw = string(event)
		opened = append(opened, l)
	}
	if len(opened) == 0 {
		return nil
	}
	refused, err := p.store(ctx, opened)
	if err != nil {
		return err
	}
	if _, err := deadletter.Put(ctx, p.DB, refused); err != nil {
		return err
	}
	failed := map[string]bool{}
	for _, l := range refused {
		failed[l.ID], result.Reason = true, cmp.Or(result.Reason, l.Reason)
	}
	result.Done += max(0, len(opened)-len(failed))
	result.Failed += len(failed)
	return deadletter.Remove(ctx, p.DB, slices.DeleteFunc(opened, func(l deadletter.Letter) bool { return failed[l.ID] && l.Pipeline == p.Name() }))
}

// store passes letters' events through the pipeline, and returns those that fail again.
func (p *Pipeline) store(ctx context.Context, letters []deadletter.Letter) ([]deadletter.Letter, error) {
	var batch service.MessageBatch
	for _, l := range letters {
		batch = append(batch, service.NewMessage([]byte(l.Raw)))
	}
	err := p.writer.Prepare(ctx)
	if past, ok := p.source.(host.Replayer); ok && err == nil {
		batch, err = past.Redeliver(ctx, p.DB, letters)
	}
	if err == nil {
		batch, err = p.processors.Process(ctx, batch)
	}
	if err != nil {
		return nil, err
	}
	return p.writer.Write(ctx, batch)
}
