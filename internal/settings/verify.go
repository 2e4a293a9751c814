package settings

import "time"

// Verify is the section on comparing ClickHouse with the sources.
type Verify struct {
	// Every is the time between scheduled checks, which zero turns off. Each covers the last Window.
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
