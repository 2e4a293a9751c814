package debeziumtosign

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/source"
	"github.com/apdex-stream/apdex-stream/internal/source/debezium"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/coredb"
	"github.com/apdex-stream/apdex-stream/internal/store/doubt"
	"github.com/apdex-stream/apdex-stream/internal/when"
)

// origin is where a table's events come from.
type origin struct {
	table string
	epoch uint16
	place debezium.Place
}

// guard refuses the events that would overwrite rows which are not theirs. It is safe for concurrent use.
type guard struct {
	pipeline *host.Pipeline
	// life ends with the processor.
	life context.Context

	// verdicts has the error, or nil, of each origin that has been judged.
	verdicts sync.Map
	conn     *coredb.Conn
	waters   waters
}

// scope reports false where nothing is stored, as in a unit test or a preview.
func (g *guard) scope() (debezium.Scope, bool) {
	scope, ok := g.pipeline.Scope()
	return scope, ok && (g.pipeline.Upkeep || g.pipeline.Store() != nil)
}

// store waits for ClickHouse as the output does.
func (g *guard) store(use func(context.Context, *clickhouse.DB) error) error {
	return backoff.Retry(func() error {
		err := g.conn.Do(g.life, use)
		if err != nil && (g.pipeline.Upkeep || !clickhouse.Transient(err) && !errors.Is(err, context.DeadlineExceeded)) {
			return backoff.Permanent(err)
		}
		return err
	}, backoff.WithContext(when.Pauses(time.Second/2, 5*time.Second), g.life))
}

// checkPlace refuses a table's events from any place but the first in their epoch.
func (g *guard) checkPlace(o origin, ordered bool) error {
	if verdict, judged := g.verdicts.Load(o); judged {
		err, _ := verdict.(error)
		return err
	}
	scope, ok := g.scope()
	var refusal error
	if ok && len(scope.Places) < 2 && o.place != (debezium.Place{}) && (len(scope.Tables) == 0 || scope.Table(o.table) != "") {
		var first debezium.Place
		err := g.store(func(ctx context.Context, db *clickhouse.DB) (err error) {
			if err := source.NoEvents.Check(ctx, db, scope.Domain); err != nil {
				return err
			}
			first, err = scope.FixPlace(ctx, db, o.epoch, o.table, o.place)
			return err
		})
		if err != nil {
			return fmt.Errorf("%w: %w", host.ErrStop, err)
		}
		if first.Differs(o.place) {
			refusal = fmt.Errorf("%w: the rows of %s come from both %s and %s, and would overwrite each other. To take one only, name it "+
				"in debezium_to_sign's %s, as in ['%[3]s']. If a step puts the place into the key, list both. If one has replaced the other, %[6]s",
				host.ErrStop, o.table, first, o.place, fieldPlaces, acceptAdvice(o, ordered))
		}
	}
	g.verdicts.Store(o, refusal)
	return refusal
}

func acceptAdvice(o origin, ordered bool) string {
	if ordered {
		return "run " + debezium.AcceptAdvice
	}
	return fmt.Sprintf("read its events apart from the earlier ones, with debezium_to_sign's epoch set to %d", int(o.epoch)+1)
}

// truncated puts the domain in doubt, for the inputs that are not ordered.
func (g *guard) truncated(cause error) error {
	scope, ok := g.scope()
	if !ok || g.pipeline.Upkeep {
		return cause
	}
	d := doubt.Doubt{
		Domain: scope.Domain, Kind: "truncate", Cause: debezium.ErrTruncated.Error(),
		Fix: "run `apdex-stream retire --data`, and read the events that follow the truncate",
	}
	if ownTable := len(scope.Tables) == 0; ownTable {
		d.Lasting, d.Fix = true, fmt.Sprintf("empty the tables %[1]s, %[1]s_changes and %[1]s_versions, read the events that follow the truncate, "+
			"and run `apdex-stream accept-loss %[1]s`", scope.Domain)
	}
	err := g.store(func(ctx context.Context, db *clickhouse.DB) error { return doubt.Raise(ctx, db, d) })
	if err != nil {
		return fmt.Errorf("%w: %w", host.ErrStop, err)
	}
	return cause
}
