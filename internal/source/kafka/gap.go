package kafka

import "fmt"

// GapError says that the offset which a group should read next is no longer in the partition.
type GapError struct {
	Group     string
	Partition Partition
	// Next is that offset. The partition holds those from Start up to, not including, End.
	Next, Start, End int64
	// Recreated says that Next is an offset of an earlier topic of the same name.
	Recreated bool
}

// gapAt returns the gap that a reader has in a partition of the topic with the given id, or nil.
func gapAt(group string, p Partition, read Stored, topicID string, held bounds) *GapError {
	recreated := OtherTopic(read.TopicID, topicID)
	if !recreated && held.start <= read.Next && read.Next <= held.end {
		return nil
	}
	return &GapError{group, p, read.Next, held.start, held.end, recreated}
}

// Cause says what happened, without the fix.
func (e *GapError) Cause() string {
	if e.Recreated {
		return fmt.Sprintf("group %s had read %s up to offset %d, and the topic has been re-created since: the rest of the old one is lost",
			e.Group, e.Partition, e.Next)
	}
	if e.Next > e.End {
		return fmt.Sprintf("group %s had read %s up to offset %d, but it now ends at %d: the topic was re-created or lost its newest records",
			e.Group, e.Partition, e.Next, e.End)
	}
	return fmt.Sprintf("Kafka's retention removed offsets %d to %d of %s before group %s read them",
		e.Next, e.Start-1, e.Partition, e.Group)
}

func (e *GapError) Error() string {
	return e.Cause() + "; run once with on_gap: skip to go on from the oldest record, " +
		"then have the connector take a new snapshot, or run apdex-stream verify --repair --source DSN"
}
