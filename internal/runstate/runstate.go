// Package runstate describes the state of a process's pipelines, for /ready, the metrics and the page.
package runstate

// State is where a pipeline is in its life.
type State string

// The states of a pipeline.
const (
	// Connecting means that the input or the output is not connected, yet or any more.
	Connecting State = "connecting"
	Running    State = "running"
	// Finished means that a finite input has ended and all of it is stored.
	Finished State = "finished"
	// Failed means that the pipeline has stopped and waits for a fix.
	Failed State = "failed"
)

// Pipeline is the state of one pipeline file. Its texts hold no password.
type Pipeline struct {
	Name   string `json:"name"`
	Domain string `json:"domain,omitempty"`
	State  State  `json:"state"`
	// Error says why the pipeline has failed or is not connected.
	Error string `json:"error,omitempty"`
	// ReloadError says why an edit of the file was refused. Its last good version runs on.
	ReloadError string `json:"reload_error,omitempty"`
}

// Ready reports whether the pipeline is doing, or has done, its work.
func (p Pipeline) Ready() bool { return p.State == Running || p.State == Finished }
