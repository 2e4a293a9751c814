// Package apdex reads APDEX from the ClickHouse views that define it, and stores the settings of
// each domain that those views depend on.
package apdex

import "time"

// Settings are what a pipeline file says about scoring one domain.
type Settings struct {
	Domain string
	// TimeZone is the IANA zone of the domain's days and hours. Empty means UTC.
	TimeZone string
	// Profile names the 1C profile whose targets outrank the catalog's. Empty means none.
	Profile string
	// ErrorsFrustrate counts a failed measurement as frustrated, whatever its duration.
	ErrorsFrustrate bool
	// Targets outrank both the profile and the catalog.
	Targets []Target
	// Retention is the age, by recorded_at, at which measurements are removed. Zero keeps them.
	Retention time.Duration
	// KeepAge is the age from which a measurement outlives its row in 1C. Zero makes a mirror.
	KeepAge time.Duration
}

// Target overrides the target time of one operation.
type Target struct {
	// Operation is the operation's name in the catalog, or its UUID.
	Operation string
	// Name, when set, replaces the catalog's name.
	Name string
	// Target, when zero, is left to the profile or the catalog.
	Target time.Duration
}
