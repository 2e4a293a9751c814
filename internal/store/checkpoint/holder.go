package checkpoint

import (
	"crypto/rand"
	"errors"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const tokenLength = 12

// processToken begins the token of every claim that this process makes.
var processToken = rand.Text()[:tokenLength]

// HolderExited reports whether the holder was a process of this machine that is no more, so that a
// restart after a crash need not wait for the claim to expire. Containers that share a host name
// can make it wrong, which costs one needless takeover.
func (r *Record[S]) HolderExited() bool {
	host, err := os.Hostname()
	if err != nil {
		return false
	}
	text, local := strings.CutPrefix(r.Holder, host+":")
	pid, err := strconv.Atoi(text)
	if !local || err != nil {
		return false
	}
	if pid == os.Getpid() { // a restarted container has the same one
		return !strings.HasPrefix(r.token, processToken)
	}
	process, err := os.FindProcess(pid)
	if err != nil { // how Windows says so
		return true
	}
	defer func() { _ = process.Release() }()
	return errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}

// Abandoned reports whether the checkpoint is free: released, not written for that long, or its holder gone.
func (r *Record[S]) Abandoned(silence time.Duration) bool {
	return r.Holder == "" || r.Age > silence || r.HolderExited()
}
