package clickhousecollapse

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/rawjson"
	"github.com/apdex-stream/apdex-stream/internal/redact"
	"github.com/apdex-stream/apdex-stream/internal/source/debezium"
	"github.com/apdex-stream/apdex-stream/internal/store/collapse"
	"github.com/apdex-stream/apdex-stream/internal/store/deadletter"
	"github.com/apdex-stream/apdex-stream/internal/store/writer"
)

// delivery is one attempt to store a bundle. It keeps what must be known of the rows once they are gone.
type delivery struct {
	config           Config
	pipeline, domain string
	seal             deadletter.Seal
	// stepped says that the file has steps of its own.
	stepped bool
	gate    *gate
	// admitted is the last source that the gate let through, and barred its error.
	admitted writer.Source
	barred   error

	stored, letterBytes int
	letters             []deadletter.Letter
	outcomes            []outcome
	// partials are the events that were held back, and ifRefused their letters.
	partials  []*writer.Partial
	ifRefused []deadletter.Letter

	event current
	// late are the new rows, stored or held back, of which mayBeLate says that a later change may be stored already.
	mayBeLate func(*host.Row) bool
	late      []writer.Row
}

// current is the event whose rows are passing. An update is stored whole or not at all: its cancel
// alone would remove a live row.
type current struct {
	id      *byte
	lacking []string
	stored  int
	partial *writer.Partial
	refused bool
}

func (c Config) newDelivery(pipeline *host.Pipeline, g *gate) *delivery {
	domain, _ := c.destination(pipeline)
	return &delivery{
		config: c, pipeline: pipeline.Name, domain: cmp.Or(domain, c.Table), seal: c.Seal(pipeline), stepped: pipeline.Layout.OwnSteps, gate: g,
		// Only inputs that keep their order make bundles.
		mayBeLate: func(row *host.Row) bool { return !pipeline.Bundled && !row.Ordered },
	}
}

// batch returns the bundle's rows for a writer, and takes note of each as the writer reads it.
func (d *delivery) batch(ctx context.Context, b *host.Bundle) writer.Batch {
	rows := func(yield func(*writer.Row) bool) {
		var out writer.Row
		for row := range b.Rows {
			if row.Message != nil {
				*row = host.RowOf(row.Message)
			}
			out = d.config.route(row)
			if from := (writer.Source{Table: row.SourceTable, Place: row.Event.Place}); from != d.admitted {
				if d.barred = d.gate.check(ctx, from); d.barred != nil {
					return
				}
				d.admitted = from
			}
			d.inspect(row, &out)
			if d.event.refused {
				continue
			}
			if !yield(&out) {
				return
			}
			d.record(b, row, &out)
			if out.Refused == nil && out.Sign == 1 && d.mayBeLate(row) {
				out.JSON = bytes.Clone(out.JSON)
				d.late = append(d.late, out)
			}
		}
	}
	return writer.Batch{Rows: rows, Size: b.Size, Backlog: b.Backlog}
}

// inspect tells the writer what the row's event means for it.
func (d *delivery) inspect(row *host.Row, out *writer.Row) {
	event, update := &d.event, row.Event.Op == 'u' && len(row.Event.Raw) > 0
	out.Continues = update && event.id == &row.Event.Raw[0]
	if !out.Continues {
		*event = current{}
		if update {
			event.id = &row.Event.Raw[0]
		}
		if update || d.stepped && row.Sign == 1 {
			event.lacking = debezium.Lacking(row.Event.Raw)
		}
	}
	if out.Refused == nil && d.stepped && row.Sign == 1 {
		out.Refused = changedPlaceholder(row.JSON, event.lacking)
	}
	out.Partial = event.partial != nil || update && event.lacking != nil
	// onec_apdex knows a filler when it sees one.
	out.MayBeFilled = row.Sign == -1 && d.config.Table != "" && row.Event.Op != 0 && row.Version.FromPostgreSQL()
}

// changedPlaceholder refuses a row that has something else in a column for which its event had the placeholder.
func changedPlaceholder(row []byte, lacking []string) error {
	var fields rawjson.Fields
	for _, name := range lacking {
		for fields.Reset(row); fields.Next(); {
			if string(fields.Key()) == name && !change.Unavailable(fields.Value()) {
				return writer.ChangedPlaceholder(name)
			}
		}
	}
	return nil
}

// record notes what the writer has done with a row.
func (d *delivery) record(b *host.Bundle, row *host.Row, out *writer.Row) {
	event := &d.event
	if out.Refused == nil && out.Partial {
		out.Refused = d.hold(b, row, out)
	}
	switch {
	case out.Refused != nil:
		d.refuse(d.letter(b.MessageOf(row)), out.Refused)
		event.refused = out.Sign != -1 || event.partial != nil
		if !event.refused {
			return
		}
		d.stored -= event.stored
		if event.partial != nil {
			d.partials, d.ifRefused = d.partials[:len(d.partials)-1], d.ifRefused[:len(d.partials)-1]
		}
	case !out.Partial:
		d.stored++
		event.stored++
		if success := (outcome{source: row.SourceTable}); row.Sign == 1 && (d.outcomes == nil || d.outcomes[len(d.outcomes)-1] != success) {
			d.outcomes = append(d.outcomes, success)
		}
	}
}

func (d *delivery) hold(b *host.Bundle, row *host.Row, out *writer.Row) error {
	if d.event.partial == nil {
		d.event.partial = &writer.Partial{Table: out.Table, Domain: out.Domain, Stepped: d.stepped && d.event.lacking != nil}
		d.partials, d.ifRefused = append(d.partials, d.event.partial), append(d.ifRefused, d.letter(b.MessageOf(row)))
		d.letterBytes += len(row.Event.Raw)
	}
	image := &d.event.partial.After
	if out.Sign == -1 {
		image = &d.event.partial.Before
	}
	if image.JSON != nil || out.Table != d.event.partial.Table {
		return writer.ChangedPlaceholder("several rows")
	}
	*image = out.Row
	image.JSON = bytes.Clone(out.JSON)
	return nil
}

// complete passes the events that were held back to a writer, and makes letters of those that it refuses.
func (d *delivery) complete(complete func([]*writer.Partial) error) error {
	if len(d.partials) == 0 {
		return nil
	}
	if err := complete(d.partials); err != nil {
		return err
	}
	d.outcomes = nil
	refused := map[change.Version]bool{}
	for i, p := range d.partials {
		if p.Refused != nil {
			d.refuse(d.ifRefused[i], p.Refused)
			refused[p.After.Version] = true
			continue
		}
		d.stored += min(1, len(p.Before.JSON)) + min(1, len(p.After.JSON))
		d.outcomes = append(d.outcomes, outcome{source: d.ifRefused[i].SourceTable})
	}
	d.late = slices.DeleteFunc(d.late, func(row writer.Row) bool { return refused[row.Version] })
	return nil
}

func (d *delivery) letter(msg *service.Message) deadletter.Letter {
	return deadletter.Letter{
		Pipeline: d.pipeline, Domain: cmp.Or(host.Text(msg, change.MetaDomain), d.domain), SourceTable: host.Text(msg, change.MetaSourceTable),
		Origin: origin(msg), Raw: string(RawEvent(msg)),
	}
}

func (d *delivery) refuse(letter deadletter.Letter, reason error) {
	letter.Reason = redact.Text(reason.Error())
	letter = d.seal.Close(letter)
	d.letterBytes += len(letter.Raw)
	d.outcomes = append(d.outcomes, outcome{letter.SourceTable, letter.Reason, errors.Is(reason, host.ErrStop)})
	d.letters = append(d.letters, letter)
}

// route returns a row and where it goes. Its Refused is set if it cannot go anywhere.
func (c Config) route(row *host.Row) writer.Row {
	out := writer.Row{
		Row:   collapse.Row{JSON: row.JSON, Sign: row.Sign, Version: row.Version, Time: row.Event.Time, Facts: row.Event.Facts},
		Table: cmp.Or(c.Table, row.Table), Domain: row.Domain, Refused: row.Err,
	}
	switch {
	case out.Refused != nil:
	case out.Sign == 0:
		out.Refused = lost(change.MetaSign+" of 1 or -1", "debezium_to_sign")
	case out.Version == "":
		out.Refused = lost(change.MetaVersion, "debezium_to_sign")
	case out.Table == "":
		out.Refused = lost(change.MetaTable, "onec_apdex")
	case out.Domain == "" && c.Table == "":
		out.Refused = lost(change.MetaDomain, "onec_apdex")
	}
	return out
}

func lost(key, processor string) error {
	return fmt.Errorf("the row has no metadata %s; %s sets it, and later steps must keep it", key, processor)
}

// streaks counts the failures in a row of each source table, so that a healthy table cannot hide a
// broken one. Messages that failed before their table was known count as one more.
type streaks struct {
	limit int

	mu     sync.Mutex
	counts map[string]int
}

// outcome is a failure, or with no reason a stored insert. A stored delete is none: it needs only its
// key, so it passes when every insert fails.
type outcome struct {
	source, reason string
	stops          bool
}

// count returns an error once a streak reaches the limit, or a row asks for a stop.
func (s *streaks) count(outcomes []outcome) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range outcomes {
		if o.stops {
			return errors.New(o.reason)
		}
		if o.reason == "" {
			delete(s.counts, o.source)
			delete(s.counts, "")
		} else if s.counts[o.source]++; s.limit > 0 && s.counts[o.source] >= s.limit {
			return fmt.Errorf("%d messages in a row from %s failed, the last with: %s; fix that and start again, "+
				"or set %s: 0 to have them all kept as dead letters", s.limit, cmp.Or(o.source, "the input"), o.reason, fieldMaxFailures)
		}
	}
	return nil
}
