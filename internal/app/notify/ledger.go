package notify

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/apdex/incident"
	"github.com/apdex-stream/apdex-stream/internal/app/status"
	"github.com/apdex-stream/apdex-stream/internal/store/health"
)

// ledger is a channel's checkpoint.
type ledger struct {
	// Domains says since when each has been watched. What was detected before is history.
	Domains map[string]time.Time `json:"domains"`
	// Incidents are those that have been told, by key.
	Incidents map[string]told    `json:"incidents"`
	Problems  map[string]problem `json:"problems"`
	// Worked has the pipelines that have been seen to run with data that was not ancient.
	Worked map[string]bool `json:"worked"`
	// Digests has the end of each domain's last period that needs no digest any more.
	Digests map[string]time.Time `json:"digests"`
	// UnknownDomain is set while the channel lists a domain that the store lacks.
	UnknownDomain problem `json:"unknown_domain,omitzero"`

	Outbox []notice `json:"outbox"`
	// Dropped counts the notices that a full outbox has lost.
	Dropped int `json:"dropped"`
	// Sent has the times of the last few messages.
	Sent []time.Time `json:"sent"`
	// Failures counts the failed tries in a row, and Failure describes the last.
	Failures int       `json:"failures"`
	Failure  string    `json:"failure"`
	RetryAt  time.Time `json:"retry_at"`
}

type told struct {
	Domain    string `json:"domain,omitempty"`
	Operation string `json:"operation,omitempty"`
	// EndedAt is when its end was told, or zero.
	EndedAt time.Time `json:"ended_at,omitzero"`
}

type problem struct {
	Pipeline string    `json:"pipeline"`
	Kind     string    `json:"kind"`
	Since    time.Time `json:"since"`
	Told     bool      `json:"told"`
	// Gone is when it was first missed, or zero.
	Gone time.Time `json:"gone,omitzero"`
}

func (l *ledger) open() {
	if l.Domains == nil {
		l.Domains, l.Incidents, l.Problems = map[string]time.Time{}, map[string]told{}, map[string]problem{}
		l.Worked, l.Digests = map[string]bool{}, map[string]time.Time{}
	}
}

func (l *ledger) post(n notice) {
	const most = 15 // as many as a folded message lists
	l.Outbox = append(l.Outbox, n)
	if len(l.Outbox) > most {
		l.Outbox, l.Dropped = l.Outbox[1:], l.Dropped+1
	}
}

// view is how things stand at one moment.
type view struct {
	at        time.Time
	zones     map[string]*time.Location
	pipelines []status.Pipeline
	// incidents are those that go on, or ended within remembered.
	incidents []incident.Incident
}

const remembered = 7 * 24 * time.Hour

func (v view) zone(domain string) *time.Location { return cmp.Or(v.zones[domain], time.UTC) }

// domains also has those of pipelines that have stored nothing yet.
func (v view) domains() []string {
	names := slices.Collect(maps.Keys(v.zones))
	for _, p := range v.pipelines {
		names = append(names, cmp.Or(p.Domain, p.Pipeline))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// noteUnknownDomains posts once that the channel lists a domain that does not exist, and fails while it does.
func (c *Channel) noteUnknownDomains(l *ledger, v view) error {
	// Pipelines that start together do not appear together.
	const starting = time.Minute
	err := c.CheckDomains(v.domains())
	if err == nil {
		l.UnknownDomain = problem{}
		return nil
	}
	p := &l.UnknownDomain
	p.Since = cmp.Or(p.Since, v.at)
	if v.at.Sub(p.Since) < starting {
		return nil
	}
	if !p.Told {
		l.post(notice{Title: c.say("🔴 This channel lists a domain that does not exist"), Lines: []string{quoted(err.Error(), 700)}})
		p.Told = true
	}
	return err
}

// noteIncidents posts the incidents that have opened or ended.
func (c *Channel) noteIncidents(l *ledger, v view) {
	// A source may deliver its rows an hour or two late. Anything older is history that has been loaded.
	const fresh, justBefore = 3 * time.Hour, time.Hour
	for domain := range v.zones {
		l.Domains[domain] = cmp.Or(l.Domains[domain], v.at)
	}
	standing := map[string]bool{}
	for _, i := range v.incidents {
		since, watched := l.Domains[i.Domain]
		known, wasTold := l.Incidents[i.Key()]
		standing[i.Key()] = true
		open, recent := i.EndedAt == nil, v.at.Sub(i.LastSlowAt) < fresh
		now := told{Domain: i.Domain, Operation: name(i.Operations[0])}
		switch {
		case !watched || !c.covers(i.Domain):
			continue
		case open && !wasTold && recent && i.DetectedAt.After(since.Add(-justBefore)), open && !known.EndedAt.IsZero():
			l.post(c.incidentOpened(i, wasTold))
		case !open && wasTold && known.EndedAt.IsZero(), !open && !wasTold && recent && i.DetectedAt.After(since):
			l.post(c.incidentEnded(i))
			now = told{EndedAt: v.at}
		default:
			continue
		}
		l.Incidents[i.Key()] = now
	}
	for _, key := range slices.Sorted(maps.Keys(l.Incidents)) {
		switch known := l.Incidents[key]; {
		case standing[key]:
		case known.EndedAt.IsZero():
			l.post(notice{Title: c.say(closed, name(known.Domain), known.Operation)})
			l.Incidents[key] = told{EndedAt: v.at}
		case v.at.Sub(known.EndedAt) > remembered:
			delete(l.Incidents, key)
		}
	}
}

// patience is how long a kind of problem must last to be told, so that a restart or a failover is not.
var patience = map[string]time.Duration{
	string(health.Silent): 15 * time.Second, string(health.Waiting): time.Minute, string(health.Stopped): 2 * time.Minute,
	string(status.InDoubt): time.Minute, status.Lagging: 5 * time.Minute, status.StaleData: time.Minute, status.JobFailed: 5 * time.Minute,
}

// noteProblems posts the problems that have begun or ended.
func (c *Channel) noteProblems(l *ledger, v view) {
	// A problem that comes back within this time never ended.
	const quiet = 30 * time.Second
	standing, unknown := map[string]bool{}, map[string]bool{}
	for _, p := range v.pipelines {
		problems := p.Problems()
		ancient := slices.ContainsFunc(problems, func(found status.Problem) bool { return found.Kind == status.NoData })
		if p.State == health.Streaming && !ancient {
			l.Worked[p.Pipeline] = true
		}
		// A pipeline that does not read cannot tell whether its other troubles are over.
		unknown[p.Pipeline] = p.State != health.Streaming && p.State != health.Snapshot
		for _, found := range problems {
			// An archive that has been loaded is stopped and old, as it should be.
			archive := !l.Worked[p.Pipeline] && (found.Kind == status.NoData || found.Kind == string(health.Stopped))
			if archive || !c.covers(cmp.Or(p.Domain, p.Pipeline)) || found.Kind == status.JobFailed && found.Part == jobName {
				continue
			}
			if found.Kind == status.NoData {
				found.Kind = status.StaleData
			}
			key := p.Pipeline + "\n" + found.Kind + "\n" + found.Part
			known := cmp.Or(l.Problems[key], problem{Pipeline: p.Pipeline, Kind: found.Kind, Since: v.at})
			if !known.Told && v.at.Sub(known.Since) >= patience[found.Kind] {
				l.post(c.problemBegan(known, found.Text, v.zone(p.Domain)))
				known.Told = true
			}
			known.Gone = time.Time{}
			l.Problems[key], standing[key] = known, true
		}
	}
	for _, key := range slices.Sorted(maps.Keys(l.Problems)) {
		switch known := l.Problems[key]; {
		case standing[key]:
		case !known.Told:
			delete(l.Problems, key)
		case unknown[known.Pipeline]:
		case known.Gone.IsZero():
			known.Gone = v.at
			l.Problems[key] = known
		case v.at.Sub(known.Gone) >= quiet:
			l.post(c.problemEnded(known))
			delete(l.Problems, key)
		}
	}
}

// A storm is this many messages within this time. The rest wait, and go as one.
const stormMessages, stormTime = 6, 10 * time.Minute

func (l *ledger) maySend(now time.Time) bool {
	storm := len(l.Sent) == stormMessages && now.Sub(l.Sent[0]) < stormTime && now.Sub(l.Sent[stormMessages-1]) < stormTime/2
	return !now.Before(l.RetryAt) && !storm
}

// tried records the outcome of a try to send.
func (l *ledger) tried(now time.Time, err error) {
	if err == nil {
		l.Sent = append(l.Sent[max(0, len(l.Sent)-stormMessages+1):], now)
		l.Failures, l.Failure, l.RetryAt = 0, "", time.Time{}
		return
	}
	l.Failures, l.Failure = l.Failures+1, err.Error()
	l.RetryAt = now.Add(max(min(5*time.Second<<min(l.Failures-1, 10), 2*time.Minute), askedToWait(err)))
}
