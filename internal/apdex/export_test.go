package apdex

import "slices"

// ReleasesOf finds the releases among counts given in any order, oldest first.
func ReleasesOf(uses []VersionUse) []Release { return newTimeline(slices.Clone(uses)).releases() }
