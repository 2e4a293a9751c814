package status

// LiveState is where a pipeline is in its life.
type LiveState string

// The states of a pipeline.
const (
	// Connecting means that the input or the output is not connected, yet or any more.
	Connecting LiveState = "connecting"
	Running    LiveState = "running"
	// Finished means that a finite input has ended and all of it is stored.
	Finished LiveState = "finished"
	// Failed means that the pipeline has stopped and waits for a fix.
	Failed LiveState = "failed"
)

// Live is the state, within this process, of one pipeline file. Its texts hold no password.
type Live struct {
	Name   string    `json:"name"`
	Domain string    `json:"domain,omitempty"`
	State  LiveState `json:"state"`
	// Error says why the pipeline has failed or is not connected.
	Error string `json:"error,omitempty"`
	// ReloadError says why an edit of the file was refused. Its last good version runs on.
	ReloadError string `json:"reload_error,omitempty"`
}

// Ready reports whether the pipeline is doing, or has done, its work.
func (p Live) Ready() bool { return p.State == Running || p.State == Finished }
