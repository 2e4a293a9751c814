package debezium

import "github.com/apdex-stream/apdex-stream/internal/rawjson"

// sourceBlock reads the `source` of one event after another, and does no work twice: names are looked
// up only when they change, and the rows of a snapshot mostly have the very same block.
type sourceBlock struct {
	members rawjson.Members
	layout  int
	picked  source
	places  []*rawjson.Value

	// known is a copy of the last snapshot row's block, and located what that said.
	known   rawjson.Value
	located Event
}

// read consumes the current member if it is an object.
func (b *sourceBlock) read(fields *rawjson.Fields, e *envelope) bool {
	if e.knownSource = fields.SkipKnown(b.known); e.knownSource {
		return true
	}
	if e.block = fields.ReadMembers(&b.members); e.block != nil {
		e.source = *b.pick()
	}
	return e.block != nil
}

func (b *sourceBlock) pick() *source {
	if b.layout != b.members.Layout {
		b.layout, b.picked, b.places = b.members.Layout, source{}, b.places[:0]
		for _, name := range b.members.Names {
			b.places = append(b.places, b.picked.member(name))
		}
	}
	for i, to := range b.places {
		if to != nil {
			*to = b.members.Values[i]
		}
	}
	return &b.picked
}

// addSource adds to an event, which has its Op, what its source says.
func (d *Decoder) addSource(e *envelope, event *Event) error {
	b := &d.source
	switch {
	case e.knownSource && event.Op == 'r':
		*event = b.located
		return nil
	case e.knownSource:
		_ = b.members.Read(b.known) // It has been read before.
		e.source = *b.pick()
	}
	err := d.locate(&e.source, event)
	if err == nil && event.Op == 'r' && e.block != nil {
		b.known, b.located = append(b.known[:0], e.block...), *event
	}
	return err
}
