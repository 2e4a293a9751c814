package notify

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/coredb"
	"github.com/apdex-stream/apdex-stream/internal/when"
)

const (
	probePause = 5 * time.Second
	// downAfter outlasts a restart of ClickHouse.
	downAfter = 30 * time.Second
	// A standby on another machine cannot learn whether the first process has told of an outage, or has
	// gone down with ClickHouse. It waits this long, and then tells it too.
	standbyDownAfter = 15 * time.Minute
)

// outage tells a channel that ClickHouse is down, which no job can: jobs and ledgers live there. What
// has been told is kept in a file that the processes of a machine share, or failing that in memory.
type outage struct {
	*Channel
	path string
	// since is when this process's probes began to fail, or zero.
	since time.Time
	state outageState
	// unwritten is set while the file lacks the state.
	unwritten bool
}

type outageState struct {
	// Since is zero with no outage to tell of. Ended is zero while it lasts.
	Since   time.Time `json:"since"`
	Ended   time.Time `json:"ended"`
	Told    bool      `json:"told"`
	RetryAt time.Time `json:"retry_at"`
}

func outageFile(store clickhouse.Config, c *Channel) string {
	dir := os.Getenv("STATE_DIRECTORY") // systemd's
	if cache, err := os.UserCacheDir(); dir == "" && err == nil {
		dir = filepath.Join(cache, "apdex-stream")
	}
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, "outages", fmt.Sprintf("%.8x-%s.json", sha256.Sum256([]byte(store.String())), c.id))
}

func (o *outage) keep(ctx context.Context, store clickhouse.Config, leads *atomic.Bool, log *slog.Logger) {
	conn := coredb.New(store)
	defer conn.Close()
	o.watch(ctx, leads, log, func(ctx context.Context) error {
		return conn.Do(ctx, func(ctx context.Context, db *clickhouse.DB) error { return db.Exec(ctx, "SELECT 1") })
	})
}

func (o *outage) watch(ctx context.Context, leads *atomic.Bool, log *slog.Logger, probe func(context.Context) error) {
	const probeTimeout = 3 * probePause
	for reached := false; when.Sleep(ctx, probePause) == nil; {
		asked := time.Now()
		probing, cancel := context.WithTimeout(ctx, probeTimeout)
		err := probe(probing)
		if err != nil && probing.Err() != nil {
			err = fmt.Errorf("no answer in %s", probeTimeout)
		}
		cancel()
		if ctx.Err() != nil {
			return
		}
		reached = reached || err == nil
		wait := downAfter
		if reached && !leads.Load() {
			wait = standbyDownAfter
		}
		// The time that a probe has hung is part of the outage.
		if err := o.note(ctx, asked, wait-time.Since(asked), err); err != nil {
			log.Warn(fmt.Sprintf("%s could not be told of ClickHouse's outage, and will be tried again: %v", o.Name, err))
		}
	}
}

// note takes the outcome of a probe.
func (o *outage) note(ctx context.Context, now time.Time, wait time.Duration, failure error) error {
	if failure == nil {
		o.since = time.Time{}
	} else if o.since.IsZero() {
		o.since = now
	}
	_, noFile := os.Stat(o.path)
	if failure != nil && now.Sub(o.since) < wait || failure == nil && noFile != nil && o.state.Since.IsZero() {
		return nil
	}
	defer o.share(ctx)()
	s := &o.state
	var n notice
	switch {
	case failure != nil && s.Told:
		s.Ended = time.Time{}
		return nil
	case failure != nil:
		if s.Since.IsZero() {
			s.Since = o.since
		}
		s.Ended = time.Time{}
		n = notice{Title: o.say("🔴 ClickHouse is down"), Lines: []string{
			quoted(failure.Error(), 500), o.say("Since %s.", o.moment(s.Since.Local())), o.say("Nothing is stored meanwhile, and no incident is found."),
		}}
	case s.Since.IsZero():
		return nil
	default:
		if s.Ended.IsZero() {
			s.Ended = now
		}
		n = notice{Title: o.say("🟢 ClickHouse is up again"), Lines: []string{
			o.say("It was down from %s, for %s.", o.moment(s.Since.Local()), o.length(s.Ended.Sub(s.Since))),
		}}
	}
	if now.Before(s.RetryAt) {
		return nil
	}
	if err := o.sendOne(ctx, n); err != nil {
		s.RetryAt = now.Add(max(downAfter, askedToWait(err)))
		return err
	}
	if s.Told = true; failure == nil {
		*s = outageState{}
	}
	return nil
}

// share takes the state from the file, and returns the function that puts it back.
func (o *outage) share(ctx context.Context) (done func()) {
	if o.path == "" || os.MkdirAll(filepath.Dir(o.path), 0o700) != nil {
		return func() {}
	}
	lock := flock.New(o.path + ".lock")
	if held, _ := lock.TryLockContext(ctx, 100*time.Millisecond); !held {
		return func() {}
	}
	// On a full disk the file cannot be written, and then it is the memory that knows best.
	if !o.unwritten {
		o.state = outageState{}
	}
	if text, err := os.ReadFile(o.path); err == nil {
		_ = json.Unmarshal(text, &o.state) // A damaged file costs one repeated message.
	}
	return func() {
		text, _ := json.Marshal(o.state) // times and a flag
		o.unwritten = !o.state.Since.IsZero() && os.WriteFile(o.path, text, 0o600) != nil
		if o.state.Since.IsZero() {
			_ = os.Remove(o.path)
		}
		_ = lock.Unlock()
	}
}
