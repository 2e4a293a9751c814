package kafka

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kgo"
)

const margin = 10 * time.Minute

func minute(n int64) time.Time { return time.Unix(n*60, 0) }

// steady acknowledges 100 records a minute on replica a, for half an hour.
func steady() *progress {
	p := restart(0)
	for n := int64(1); n <= 30; n++ {
		p.advance(kgo.EpochOffset{Offset: 100 * n}, "a", minute(n), margin)
	}
	return p
}

func TestTheSafeOffsetTrailsByTheMargin(t *testing.T) {
	p := steady()
	assert.JSONEq(t, `{"replica":"a","safe":1900}`, p.metadata(stamp{}))
	assert.False(t, p.mustRewind("a"))
	assert.False(t, p.mustRewind(""), "an output that has not connected yet")
}

func TestALongOutageDoesNotUseTheMarginUp(t *testing.T) {
	p := steady()
	p.advance(kgo.EpochOffset{Offset: 3100}, "b", minute(90), margin)
	assert.JSONEq(t, `{"replica":"a","safe":1900}`, p.metadata(stamp{}))
	assert.True(t, p.mustRewind("a"), "rows went to b in between")
}

func TestTheNextOwnerInheritsTheSafeOffset(t *testing.T) {
	old := steady()
	p := resume(old.acked, old.metadata(stamp{}), minute(60))
	p.advance(kgo.EpochOffset{Offset: 3100}, "a", minute(61), margin)
	assert.EqualValues(t, 1900, p.note.Safe)
	p.advance(kgo.EpochOffset{Offset: 3200}, "a", minute(71), margin)
	assert.EqualValues(t, 3000, p.note.Safe)
}

func TestAnotherToolsCommitStartsTheMarginAfresh(t *testing.T) {
	p := resume(kgo.EpochOffset{Offset: 500}, "reset by hand", minute(0))
	assert.False(t, p.mustRewind("a"))
	p.advance(kgo.EpochOffset{Offset: 600}, "a", minute(1), margin)
	assert.JSONEq(t, `{"replica":"a","safe":500}`, p.metadata(stamp{}))
}
