package e2e

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/tests/workload"
)

func TestDeadLettersAreListedAndReplayedAfterAFixUnlessTooOld(t *testing.T) {
	long(t)
	t.Parallel()
	s := newUpkeepSite(t, false)
	failAbove := func(session string) {
		s.edit("\noutput:", "    - mutation: 'root = if this.session.or(0) > "+session+" && @sign == 1 { throw(\"session \" + this.session.string()) }'\n\noutput:")
	}
	type letter struct {
		ID, Reason, Raw string
		Replayable      bool
	}
	list := func(args ...string) (letters []letter) {
		require.NoError(t, json.Unmarshal([]byte(s.expect(0, append([]string{"dead-letters", "list", "--format", "json"}, args...)...)), &letters))
		return letters
	}
	require.Empty(t, list())

	failAbove("1")
	s.record(time.Hour, 1, 2, 3, 4, 5)
	process := s.load(1)
	s.stop(process)
	require.Contains(t, s.expect(1, "verify", "orders.yaml"), "the pipeline rejects 4 rows")
	process = s.start()
	s.infobase.Delete(func(m workload.Measurement) bool { return m.Session == 3 })
	s.record(time.Hour, 0)
	s.awaitStored(process, 2)

	require.Regexp(t, `(?s)session 2.*Dead letters: 4`, s.expect(0, "dead-letters", "list", "orders.yaml"))
	require.Len(t, list("--limit", "3"), 3)
	require.Len(t, list("--domain", "ORDERS"), 4)
	require.Contains(t, s.expect(1, "dead-letters", "list", "--domain", "order"), "orders")
	require.Empty(t, list()[0].Raw, "raw events are shown only on request")
	require.Contains(t, list("--raw")[0].Raw, "Иванов")

	s.exec("ALTER TABLE dead_letters UPDATE failed_at = now() - INTERVAL 15 DAY WHERE reason LIKE '%session 4%' SETTINGS mutations_sync = 1")
	failAbove("4")
	output := s.expect(1, "dead-letters", "replay", "orders.yaml")
	require.Contains(t, output, "2 replayed, 1 failed again, 1 too old")
	require.Contains(t, output, "verify orders.yaml --repair")
	require.Equal(t, 0+1+2, s.count("SELECT sum(session * sign) FROM measurements"), "the later delete of session 3 wins")

	s.edit()
	left := list()
	require.Equal(t, []bool{false, true}, []bool{left[0].Replayable, left[1].Replayable})
	s.expect(0, "dead-letters", "replay", "orders.yaml", "--id", left[1].ID)
	require.Contains(t, s.expect(1, "dead-letters", "replay", "orders.yaml", "--id", left[1].ID), "there is no dead letter")
	s.expect(0, "verify", "orders.yaml", "--repair")
	s.requireExact()

	s.expect(1, "dead-letters", "discard", "orders.yaml")
	s.expect(0, "dead-letters", "discard", "orders.yaml", "--all")
	require.Empty(t, list())
}
