package onec

import (
	"time"

	"github.com/google/uuid"
)

// StartValue returns a start time as the register stores it.
func StartValue(t time.Time) int64 { return t.UnixMilli() + unixEpochMs }

// RefOf returns the reference that 1C shows as id.
func RefOf(id uuid.UUID) (r Ref) {
	copy(r[0:], id[8:])
	copy(r[8:], id[6:8])
	copy(r[10:], id[4:6])
	copy(r[12:], id[:4])
	return r
}

// Measurement is a row of the register as it is stored, whatever source it came from. Its JSON form is
// what onec_apdex makes, and its tags are the table's columns.
type Measurement struct {
	Domain     string    `json:"domain"`
	Operation  uuid.UUID `json:"operation_id"`
	StartedAt  time.Time `json:"started_at"`
	Session    int64     `json:"session"`
	RecordedAt time.Time `json:"recorded_at"`
	DurationMS int64     `json:"duration_ms"`
	Weight     int64     `json:"weight"`
	User       string    `json:"user"`
	Failed     bool      `json:"failed"`
	Comment    string    `json:"comment"`
}
