// Package incident runs the detector of slowdowns over a domain's stored measurements, once or as
// they come, and keeps what it finds.
package incident

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/apdex/incident/detect"
)

// Incident is a stretch in which operations were clearly slower than usual. Its JSON form is the command's.
type Incident struct {
	ID     string `json:"id"`
	Domain string `json:"domain"`
	// Operations are names, the most harmed first.
	Operations []string   `json:"operations"`
	StartedAt  time.Time  `json:"started_at"`
	DetectedAt time.Time  `json:"detected_at"`
	EndedAt    *time.Time `json:"ended_at"`
	LastSlowAt time.Time  `json:"last_slow_at"`
	// Outcome is empty while it goes on.
	Outcome detect.Outcome `json:"outcome"`
	Cause   *Cause         `json:"cause"`
	// Slowdown is how many times longer than usual the median measurement took.
	Slowdown float64 `json:"slowdown"`
	Size
	Evidence Evidence `json:"evidence"`
	// FormerID is the id under which a stored incident was first told, if late rows have since changed it.
	FormerID string `json:"former_id,omitempty"`
}

// Cause is the one value that explains an incident.
type Cause = detect.Cause

// Size is an incident's measurements beside those of the week before. APDEX is by today's targets.
type Size struct {
	Count           int64   `json:"count"`
	ApdexUsual      float64 `json:"apdex_usual"`
	Apdex           float64 `json:"apdex"`
	P95SecondsUsual float64 `json:"p95_seconds_usual"`
	P95Seconds      float64 `json:"p95_seconds"`
}

// Evidence is the detector's, with the operations named.
type Evidence struct {
	Operations []Operation    `json:"operations"`
	Users      []detect.Share `json:"users"`
	Sessions   []detect.Share `json:"sessions"`
	Clients    []detect.Share `json:"clients"`
	Versions   []detect.Share `json:"versions"`
	UserCount  int            `json:"user_count"`
}

// Operation is a share whose value is an operation's name.
type Operation struct {
	detect.Share
	ID    string `json:"operation_id"`
	Title string `json:"title"`
	// Since is set by Explain.
	Since time.Time `json:"since,omitzero"`
}

// Key stays the same for as long as the store tells of one slowdown.
func (i Incident) Key() string { return cmp.Or(i.FormerID, i.ID) }

// Ongoing reports whether the incident is what is wrong now. One whose domain has long been silent is not.
func (i Incident) Ongoing(now time.Time) bool {
	return i.EndedAt == nil && now.Sub(i.LastSlowAt) < detect.LongestEpisode*time.Second
}

// Touches reports whether the incident has a part in a period.
func (i Incident) Touches(p apdex.Period) bool {
	return i.StartedAt.Before(p.To) && (!i.LastSlowAt.Before(p.From) || i.Ongoing(p.From))
}

// Filter selects the kind of measurement that the incident slowed, at any time and under any release.
func (i Incident) Filter() apdex.Filter {
	f := apdex.Filter{Domains: []string{i.Domain}}
	for _, o := range i.Evidence.Operations {
		f.Operations = append(f.Operations, o.ID)
	}
	switch cause := cmp.Or(i.Cause, &Cause{}); cause.By {
	case detect.ByClient:
		f.Clients = []string{cause.Value}
	case detect.ByUser:
		f.Users = []string{cause.Value}
	}
	return f
}

func (i Incident) overlaps(o Incident) bool {
	return !i.StartedAt.After(o.LastSlowAt) && !o.StartedAt.After(i.LastSlowAt) &&
		slices.ContainsFunc(i.Evidence.Operations, func(op Operation) bool { return op.ID == o.Evidence.Operations[0].ID })
}

// catalog has the name and the title of each operation's UUID.
type catalog map[string][2]string

func (c catalog) evidence(e detect.Evidence) Evidence {
	named := Evidence{[]Operation{}, e.Users, e.Sessions, e.Clients, e.Versions, e.UserCount}
	for _, share := range e.Operations {
		id := share.Value
		share.Value = cmp.Or(c[id][0], id)
		named.Operations = append(named.Operations, Operation{Share: share, ID: id, Title: cmp.Or(c[id][1], id)})
	}
	return named
}

func idOf(domain string, s detect.Slowdown) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s\n%d\n%s", domain, s.DetectedAt, s.Key))
	return hex.EncodeToString(sum[:6])
}

// describe gives all but the size. Times are in the domain's zone.
func (r *reader) describe(s detect.Slowdown, names catalog) Incident {
	at := func(unix int64) time.Time { return time.Unix(unix, 0).In(r.zone) }
	i := Incident{
		ID: idOf(r.domain, s), Domain: r.domain, StartedAt: at(s.StartedAt), DetectedAt: at(s.DetectedAt), LastSlowAt: at(s.LastSlow),
		Outcome: s.Outcome, Cause: s.Cause, Slowdown: s.Slowdown, Evidence: names.evidence(s.Evidence),
	}
	if s.EndedAt != 0 {
		i.EndedAt = new(at(s.EndedAt))
	}
	for _, o := range i.Evidence.Operations {
		i.Operations = append(i.Operations, o.Value)
	}
	return i
}
