// Package health publishes how each running pipeline is doing to ClickHouse, where any process can
// read it: `status`, the page, or a user's own SQL.
package health

import (
	"fmt"
	"os"
	"time"
)

// State is what a pipeline is doing.
type State string

// The states.
const (
	Starting  State = "starting"
	Snapshot  State = "snapshot"
	Streaming State = "streaming"
	// Waiting is for something that Report.Detail names: a server, a table, its capture.
	Waiting State = "waiting"
	Standby State = "standby"
	Stopped State = "stopped"
	Failed  State = "failed"
	// Silent is never published: List gives it to a process that has stopped reporting.
	Silent State = "silent"
)

// Warning is something that needs an operator while the pipeline goes on.
type Warning struct {
	// Code is a fixed word, such as capture_stopped.
	Code    string `json:"code"`
	Message string `json:"message"`
}

// Report is one process's account of one pipeline.
type Report struct {
	// Pipeline is the file's name with no extension. Domain is empty when no processor declares one.
	Pipeline, Domain string
	// Input is the input's type. CheckpointKey is empty for one that keeps no checkpoint in ClickHouse.
	Input, CheckpointKey string
	// Process is host:pid. Publish fills it in when it is empty.
	Process string

	State  State
	Detail string
	// Since is when the state began. Publish takes zero for now.
	Since time.Time
	// Position is how far the source has been stored, in the source's own terms.
	Position string
	// Lag is the age of the oldest change that is not stored yet, and zero when there is none.
	Lag time.Duration
	// SnapshotTotal is an estimate. Both are zero outside a snapshot.
	SnapshotRows, SnapshotTotal uint64
	Warnings                    []Warning

	// UpdatedAt, by ClickHouse's clock, and the number of live Standbys are set by List.
	UpdatedAt time.Time
	Standbys  int
}

// Running reports whether a live process has the pipeline.
func (r Report) Running() bool { return r.State != Stopped && r.State != Failed && r.State != Silent }

// Healthy reports whether the pipeline needs no attention.
func (r Report) Healthy() bool { return r.Running() && r.State != Waiting && len(r.Warnings) == 0 }

// ThisProcess returns host:pid.
func ThisProcess() string {
	host, _ := os.Hostname() // without a name the pid still tells processes apart
	return fmt.Sprintf("%s:%d", host, os.Getpid())
}
