package config

import "time"

// Verify is the section on comparing ClickHouse with the sources.
type Verify struct {
	// Every is the time between scheduled checks, which zero turns off. Each covers the last Window:
	// see Period.
	Every  time.Duration `yaml:"every"`
	Window time.Duration `yaml:"window"`
	// Repair lets a scheduled check mend what it finds.
	Repair bool `yaml:"repair"`

	// The rest also applies to the verify and rebuild commands.
	RowsPerSecond int           `yaml:"rows_per_second"`
	Wait          time.Duration `yaml:"wait"`
	// Sources gives the SQL Server connection string behind each Kafka domain.
	Sources map[string]string `yaml:"sources,omitempty"`
}

const day = 24 * time.Hour

// Nightly reports whether the checks are rare enough to wait for the night.
func (v Verify) Nightly() bool { return v.Every >= day }

// Period is how far back a scheduled check goes.
func (v Verify) Period() time.Duration {
	switch {
	case v.Window > 0:
		return v.Window
	case v.Nightly():
		return v.Every + day
	}
	return 6 * time.Hour
}
