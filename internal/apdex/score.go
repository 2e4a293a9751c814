package apdex

import (
	"context"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// Key is something that measurements can be grouped by, under its name in the apdex view.
type Key string

// The keys. ByOperation implies ByDomain, and a query takes at most one of the steps of time.
const (
	ByDomain      Key = "domain"
	ByOperation   Key = "operation"
	ByUser        Key = "user"
	ByClient      Key = "client"
	ByVersion     Key = "config_version"
	BySession     Key = "session"
	ByMinute      Key = "minute"
	ByFiveMinutes Key = "five_minutes"
	ByHour        Key = "hour"
	ByDay         Key = "day"
	ByWeek        Key = "week"
	ByMonth       Key = "month"
)

// Step returns the usual length of a step of time, and 0 for other keys.
func (k Key) Step() time.Duration {
	return map[Key]time.Duration{
		ByMinute: time.Minute, ByFiveMinutes: 5 * time.Minute, ByHour: time.Hour, ByDay: 24 * time.Hour,
		ByWeek: 7 * 24 * time.Hour, ByMonth: 30 * 24 * time.Hour,
	}[k]
}

// Period is a range of start times, From inclusive and To exclusive.
type Period struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// AllTime is the period that holds every measurement.
func AllTime() Period { return Period{earliest, latest} }

// Filter narrows measurements. An empty list lets all through.
type Filter struct {
	Domains []string
	// Operations are names or UUIDs.
	Operations, Users, Clients, Versions []string
	// WithoutPerUnit leaves out the per-unit rows of long operations, which count one action again.
	WithoutPerUnit bool
	// ProfileOnly keeps the operations of the domain's profile, as 1C's report does.
	ProfileOnly bool
	// Schedule, when set, keeps the measurements that started in working time.
	Schedule *Schedule
}

// Exclude returns the view's names for what the filter leaves out.
func (f Filter) Exclude() (names []string) {
	if f.WithoutPerUnit {
		names = append(names, "per_unit")
	}
	if f.ProfileOnly {
		names = append(names, "outside_profile")
	}
	return names
}

// Query asks the apdex view for the score of each group.
type Query struct {
	Period
	Filter
	By []Key
	// Historical scores each measurement by the target in force when it started, not by today's.
	Historical bool
	// TrialTarget, when not 0, takes the place of every operation's target.
	TrialTarget time.Duration
	// Brief leaves out the zones, the errors and the mean, which a chart does not need.
	Brief bool
	// Percentiles are exact, and cost more than the rest together.
	Percentiles bool
	// Limit, when not 0, keeps the first rows.
	Limit int
}

// Group says which measurements a score is of. What the query did not group by is empty.
type Group struct {
	Domain      string `ch:"domain"         json:"domain"`
	OperationID string `ch:"operation_id"   json:"operation_id"`
	Operation   string `ch:"operation"      json:"operation"`
	Title       string `ch:"title"          json:"title"`
	User        string `ch:"user"           json:"user"`
	Client      string `ch:"client"         json:"client"`
	Version     string `ch:"config_version" json:"config_version"`
	Session     int64  `ch:"session" json:"session,omitzero"`
	// Time is the start of a step shorter than a day.
	Time time.Time `ch:"time" json:"time"`
	// Day is a date in the domain's zone: the first of a longer step.
	Day string `ch:"day" json:"day"`
}

// Score is a row of the apdex view. Count is never 0: a group with no data has no score.
type Score struct {
	Group
	// TargetSeconds is nil unless the group is one operation's.
	TargetSeconds   *float64 `ch:"target_seconds"   json:"target_seconds"`
	TargetOrigin    string   `ch:"target_origin"    json:"target_origin"`
	AutomaticTarget bool     `ch:"automatic_target" json:"automatic_target"`
	PerUnit         bool     `ch:"per_unit"         json:"per_unit"`

	Count       int64   `ch:"count"        json:"count"`
	Satisfied   int64   `ch:"satisfied"    json:"satisfied"`
	Tolerating  int64   `ch:"tolerating"   json:"tolerating"`
	Frustrated  int64   `ch:"frustrated"   json:"frustrated"`
	Apdex       float64 `ch:"apdex"        json:"apdex"`
	Level       string  `ch:"level"        json:"level"`
	SmallSample bool    `ch:"small_sample" json:"small_sample"`
	Harm        float64 `ch:"harm"         json:"harm"`
	Errors      int64   `ch:"errors"       json:"errors"`
	ErrorRate   float64 `ch:"error_rate"   json:"error_rate"`
	MeanSeconds float64 `ch:"mean_seconds" json:"mean_seconds"`

	P50Seconds *float64 `ch:"p50_seconds" json:"p50_seconds"`
	P95Seconds *float64 `ch:"p95_seconds" json:"p95_seconds"`
	P99Seconds *float64 `ch:"p99_seconds" json:"p99_seconds"`
	MaxSeconds *float64 `ch:"max_seconds" json:"max_seconds"`
}

// Scores answers a query, in order of time and then of harm, the greatest first.
func Scores(ctx context.Context, db *clickhouse.DB, q Query) ([]Score, error) {
	return all[Score](ctx, db, "scores", q)
}
