package clickhousecollapse

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/store/collapse"
	"github.com/apdex-stream/apdex-stream/internal/store/writer"
)

// gate lets the rows of one source table into a table of the user's. It is safe for concurrent use.
type gate struct {
	config   Config
	pipeline *host.Pipeline
	admit    func(ctx context.Context, table string, source writer.Source, script collapse.Script) error
	passed   sync.Map
}

func (g *gate) check(ctx context.Context, from writer.Source) error {
	if _, passed := g.passed.Load(from); passed || g.config.Table == "" || g.config.disjoint || from.Table == "" {
		return nil
	}
	source := writer.Source{Table: change.WithoutTwin(from.Table)}
	// The input of a table that is owned refuses another database itself, until that is accepted.
	// Nothing else compares the places of a file that takes several.
	if scope, _ := g.pipeline.Scope(); !g.config.ownsTable || len(scope.Places) > 1 {
		source.Place = from.Place
	}
	err := g.admit(ctx, g.config.Table, source, collapse.Script(g.pipeline.Layout.Script))
	if errors.Is(err, writer.ErrSecondSource) {
		return fmt.Errorf("%w. Give each its own table, or put the source in the key, as with `root.origin = @source_table` or `root.site = \"east\"`. "+
			"If no key is in both, or one has replaced the other, set %s: true", err, fieldDisjoint)
	}
	if err == nil {
		g.passed.Store(from, true)
	}
	return err
}
