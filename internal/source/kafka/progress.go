package kafka

import (
	"encoding/json"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// progress is how far one owned partition has been acknowledged. A partition that is revoked or
// rewound gets a new one, so a late acknowledgement of an older batch moves nothing.
//
// An acknowledged row can still be lost with the ClickHouse replica that took it, if no other had
// fetched it yet. So every commit also carries that replica's name and the safe offset: the one
// that had been acknowledged a margin before the latest acknowledgement. Whoever owns the partition
// when the replica is another, after a restart or a rebalance too, reads again from there. The
// margin counts from acknowledgements and not from the clock, since nothing replicates in an outage.
type progress struct {
	acked kgo.EpochOffset
	note  note
	// recent are the acknowledgements within the margin, oldest first.
	recent []mark
	// switched stays set even if the first replica comes back before the rewind.
	switched bool
	// unsaved is set while the group's commit is behind.
	unsaved bool
}

// note is the metadata of a commit.
type note struct {
	Replica string `json:"replica"`
	Safe    int64  `json:"safe"`
	stamp
}

// stamp says what a commit's offset counts. Another tool's commit has none.
type stamp struct {
	TopicID string `json:"topic_id,omitempty"`
	// Epoch is the newest that the reader knew: see Follower.
	Epoch uint16 `json:"epoch,omitempty"`
}

func noteOf(metadata string) (n note) {
	if json.Unmarshal([]byte(metadata), &n) != nil {
		return note{}
	}
	return n
}

type mark struct {
	offset int64
	at     time.Time
}

// resume returns the progress of a partition whose commit has the given offset and metadata.
func resume(at kgo.EpochOffset, metadata string, now time.Time) *progress {
	p := &progress{acked: at, note: noteOf(metadata), recent: []mark{{at.Offset, now}}}
	if p.note.Replica == "" {
		p.note = note{Safe: at.Offset}
	}
	return p
}

// advance records that all below next was stored, by now on the given replica.
func (p *progress) advance(next kgo.EpochOffset, replica string, now time.Time, margin time.Duration) {
	if p.note.Replica == "" {
		p.note, p.recent = note{Replica: replica, Safe: p.acked.Offset}, nil
	}
	p.acked, p.unsaved = next, true
	if replica == "" || p.mustRewind(replica) {
		return
	}
	for len(p.recent) > 0 && now.Sub(p.recent[0].at) > margin {
		p.note.Safe, p.recent = p.recent[0].offset, p.recent[1:]
	}
	if n := len(p.recent); n == 0 || now.Sub(p.recent[n-1].at) > margin/100 {
		p.recent = append(p.recent, mark{next.Offset, now})
	}
}

// mustRewind reports whether rows went to another replica than the one in use.
func (p *progress) mustRewind(replica string) bool {
	if replica != "" && p.note.Replica != "" && replica != p.note.Replica {
		p.switched = true
	}
	return p.switched
}

func (p *progress) metadata(s stamp) string {
	text, _ := json.Marshal(note{p.note.Replica, p.note.Safe, s})
	return string(text)
}

// restart returns the progress of a partition that is read from offset, whatever came before.
func restart(offset int64) *progress {
	return &progress{acked: kgo.EpochOffset{Epoch: -1, Offset: offset}, note: note{Safe: offset}, unsaved: true}
}
