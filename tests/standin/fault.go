package standin

import (
	"slices"
	"strings"

	"github.com/apdex-stream/apdex-stream/tests/standin/sqlval"
)

// Fault is something that goes wrong once, in a SELECT.
type Fault struct {
	// Table limits the fault to statements that read it, as in "cdc.dbo_t_CT". A leading * stands
	// for any text.
	Table string
	// Skip lets that many such statements pass first.
	Skip int
	// AfterRows holds the fault back until a result has sent that many rows.
	AfterRows int

	// Before runs first, and may use the server. With AfterRows, the rest of the result does not
	// see what it changes.
	Before func()
	// Error is the number of the error to answer with.
	Error int
	// Cut drops the connection.
	Cut bool
	// Hang says nothing more until the client cancels or leaves.
	Hang bool
}

type armedFault struct {
	Fault
	fired chan struct{}
}

// Inject arms a fault, and returns a channel that is closed when it has fired.
func (s *Server) Inject(fault Fault) <-chan struct{} {
	armed := &armedFault{Fault: fault, fired: make(chan struct{})}
	s.locked(func() { s.faults = append(s.faults, armed) })
	return armed.fired
}

// Disarm forgets the faults that have not fired.
func (s *Server) Disarm() { s.locked(func() { s.faults = nil }) }

// faultFor returns the first fault that is due for a statement which reads those tables.
func (s *Server) faultFor(reads []string) *armedFault {
	for _, f := range s.faults {
		suffix, wild := strings.CutPrefix(fold(f.Table), "*")
		matches := func(name string) bool { return name == suffix || wild && strings.HasSuffix(name, suffix) }
		if f.Table != "" && !slices.ContainsFunc(reads, matches) {
			continue
		}
		if f.Skip--; f.Skip < 0 {
			return f
		}
	}
	return nil
}

func (s *session) fire(f *armedFault) {
	at := slices.Index(s.server.faults, f)
	if at < 0 {
		return
	}
	s.server.faults = slices.Delete(s.server.faults, at, at+1)
	if f.Before != nil {
		s.server.unlocked(f.Before)
	}
	close(f.fired)
	if f.AfterRows > 0 {
		s.flush()
	}
	switch {
	case f.Cut:
		panic(errCut)
	case f.Hang:
		open := false
		s.server.unlocked(func() { _, open = <-s.requests })
		interrupt(open)
	case f.Error != 0:
		panic(sqlval.Errorf(f.Error, "The statement failed, as the test asked."))
	}
}
