package kafka

import "fmt"

// GapError says that the offset which a group should read next is no longer in the partition.
type GapError struct {
	Group     string
	Partition Partition
	// Next is that offset. The partition holds those from Start up to, not including, End.
	Next, Start, End int64
}

// gapAt returns the gap that a reader at next has in a partition, or nil.
func gapAt(group string, p Partition, next int64, held bounds) *GapError {
	if held.start <= next && next <= held.end {
		return nil
	}
	return &GapError{group, p, next, held.start, held.end}
}

// Cause says what happened, without the fix.
func (e *GapError) Cause() string {
	if e.Next > e.End {
		return fmt.Sprintf("group %s had read %s up to offset %d, but it now ends at %d: the topic was re-created or lost its newest records",
			e.Group, e.Partition, e.Next, e.End)
	}
	return fmt.Sprintf("Kafka's retention removed offsets %d to %d of %s before group %s read them",
		e.Next, e.Start-1, e.Partition, e.Group)
}

func (e *GapError) Error() string {
	return e.Cause() + "; run once with on_gap: skip to go on from the oldest record, " +
		"then mend the table with apdex-stream verify --repair --source DSN, or have the connector take a new snapshot"
}
