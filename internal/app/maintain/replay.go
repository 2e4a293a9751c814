package maintain

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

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
	err = deadletter.Pages(ctx, p.DB, deadletter.Filter{Pipeline: p.File.Name}, ids, func(page []deadletter.Letter) error {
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
	if len(letters) == 0 {
		return nil
	}
	var (
		opened []deadletter.Letter
		events [][]byte
	)
	done := map[string]bool{}
	for _, l := range letters {
		event, err := p.writer.Seal(p.host).Open(l)
		if err != nil {
			result.Failed, result.Reason = result.Failed+1, cmp.Or(result.Reason, err.Error())
			continue
		}
		opened, events, done[l.ID] = append(opened, l), append(events, event), true
	}
	if len(opened) == 0 {
		return nil
	}
	batch, err := p.asDelivered(ctx, opened, events)
	if err != nil {
		return err
	}
	if batch, err = p.processors.Process(ctx, batch); err != nil {
		return err
	}
	refused, err := p.writer.Write(ctx, batch)
	if err != nil {
		return err
	}
	if _, err := deadletter.Put(ctx, p.DB, refused); err != nil {
		return err
	}
	failed := map[string]bool{}
	for _, l := range refused {
		failed[l.ID], result.Reason = true, cmp.Or(result.Reason, l.Reason)
		delete(done, l.ID)
	}
	result.Done += max(0, len(events)-len(failed))
	result.Failed += len(failed)
	return deadletter.Remove(ctx, p.DB, p.File.Name, slices.Collect(maps.Keys(done)))
}
