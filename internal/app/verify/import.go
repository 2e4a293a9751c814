package verify

import (
	"context"

	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/source"
)

// Import stores the snapshot events that read passes to its argument as rows of the first route, at
// the lowest version. It leaves alone every key that is stored or logged: the stream knows better. The
// report counts the imported rows as missing. Without Options.Repair nothing is stored.
func (j Job) Import(ctx context.Context, o Options, read func(visit func(events [][]byte) error) error) (Report, error) {
	j.Routes, o.Rebuild = j.Routes[:1], true
	return j.do(ctx, "classic table", o, func(r *run) (source.Wait, error) {
		t := r.tables[0]
		r.importing, t.ShieldAll = true, true
		err := read(func(events [][]byte) error {
			t.read += uint64(len(events))
			r.progress("read %d rows", t.read)
			return r.expect(ctx, t, host.Messages(events))
		})
		if err != nil {
			return nil, err
		}
		return nil, t.allRejected()
	})
}
