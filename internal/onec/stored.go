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
