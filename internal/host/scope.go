package host

import (
	"cmp"
	"errors"

	"github.com/apdex-stream/apdex-stream/internal/source/debezium"
)

// MetaEpoch is the metadata in which an input gives an event another epoch than the file's.
const MetaEpoch = "source_epoch"

// ErrStop marks a row's error as the pipeline's own: the output stops, and acknowledges nothing,
// where it would otherwise make a dead letter.
var ErrStop = errors.New("the input cannot be read on")

// DeclareEvents is called by debezium_to_sign while it is built, with its part of the scope.
func (p *Pipeline) DeclareEvents(scope debezium.Scope) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.events = &scope
}

// Scope returns which of Debezium's events the pipeline stores. It reports false if it reads none, or
// has no table for them. It is complete when Mappings is.
func (p *Pipeline) Scope() (scope debezium.Scope, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.events == nil {
		return scope, false
	}
	scope = *p.events
	for _, mapping := range p.mappings {
		scope.Domain = cmp.Or(scope.Domain, mapping.Domain)
		for _, route := range mapping.Routes {
			scope.Tables = append(scope.Tables, route.Source)
		}
	}
	scope.Domain = cmp.Or(scope.Domain, p.Layout.Table)
	return scope, scope.Domain != ""
}

// Domain returns the domain that a processor has declared, or "".
func (p *Pipeline) Domain() string {
	if mappings := p.Mappings(); len(mappings) > 0 {
		return mappings[0].Domain
	}
	return ""
}
