package slowdowns

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/apdex/incident/detect"
)

// march2 is a Monday.
var march2 = time.Date(2026, time.March, 2, 0, 0, 0, 0, moscow)

func (s *Site) at(days, hours int64) int64 { return s.Start + days*day + hours*hour }

func TestBatchesMondaysRobotsAndHarmlessReleasesAreNoIncidents(t *testing.T) {
	t.Parallel()
	s := NewSite(office, 1, march2, 22)
	s.Release(s.at(9, 11))
	s.Release(s.at(15, 20))
	s.Finish()
	require.Empty(t, s.Scan(s.Start, s.End))
}

func TestEachKindOfSlowdownIsOneIncidentWithItsCauseStartAndEnd(t *testing.T) {
	t.Parallel()
	s := NewSite(office, 2, march2, 19)
	for kind, days := range []int64{8, 9, 10, 11, 15, 16, 17} {
		require.True(t, s.Plant(Plant{Kind: Kind(kind), Factor: 3, Touches: 80}, s.at(days, 10+int64(kind*3%7))), kind)
	}
	s.Finish()
	found := s.Scan(s.Start, s.End)
	require.Len(t, found, len(s.Plants))
	for i, p := range s.Plants {
		require.Equal(t, p.Cause, found[i].Cause, p.Kind)
		require.True(t, p.Operations[found[i].Operations[0].Value], p.Kind)
		require.Equal(t, detect.Recovered, found[i].Outcome, p.Kind)
		require.InDelta(t, 3, found[i].Slowdown, 0.9, p.Kind)
		slack := float64(5*minute + (p.To-p.From)/5)
		require.InDelta(t, p.From, found[i].StartedAt, slack, p.Kind)
		require.InDelta(t, p.To, found[i].EndedAt, slack, p.Kind)
	}
}

func TestALastingSlowdownIsToldOnceAndTheNextIsHeldAgainstIt(t *testing.T) {
	t.Parallel()
	for _, kind := range []Kind{BadRelease, Everything, OneClient, OneUser} {
		s := NewSite(office, 3, march2, 19)
		require.True(t, s.Plant(Plant{Kind: kind, Factor: 2.5}, s.at(10, 12))) // It goes on through a weekend and a Monday.
		require.True(t, s.Plant(Plant{Kind: Everything, Factor: 2.5, Touches: 400}, s.at(17, 12)))
		s.Finish()
		found := s.Scan(s.Start, s.End)
		require.Len(t, found, 2, kind)
		require.Equal(t, detect.NewUsual, found[0].Outcome, kind)
		require.Equal(t, s.Plants[0].Cause, found[0].Cause, kind)
		require.InDelta(t, 2.5, found[1].Slowdown, 0.6, kind)
	}
}

func TestDetectionUsesNoRowThatWasRecordedLater(t *testing.T) {
	t.Parallel()
	s := NewSite(office, 4, march2, 10)
	require.True(t, s.Plant(Plant{Factor: 2, Touches: 150}, s.at(9, 11)))
	s.Finish()
	found := s.Scan(s.Start, s.End)
	require.Len(t, found, 1)
	then := s.Scan(s.Start, found[0].DetectedAt)
	require.Len(t, then, 1)
	require.Equal(t, found[0].DetectedAt, then[0].DetectedAt)
	require.Zero(t, then[0].EndedAt)
	require.Empty(t, s.Scan(s.Start, found[0].DetectedAt-minute))
}

func TestASlowdownAcrossTheTurnOfAMonthIsOneIncident(t *testing.T) {
	t.Parallel()
	shape := office
	shape.RoundTheClock, shape.Batch = true, 1
	s := NewSite(shape, 5, march2.AddDate(0, 0, 20), 12)
	april := time.Date(2026, time.April, 1, 0, 0, 0, 0, time.UTC).Unix()
	require.True(t, s.Plant(Plant{Kind: Everything, Factor: 3, Touches: 900}, april-hour))
	s.Finish()
	require.Len(t, s.Scan(s.Start, s.End), 1)
	require.Equal(t, s.Scan(s.Start, s.End), s.Scan(april+minute, s.End))
}

func TestABusyOperationThatRecoversDoesNotEndTheSlowdownOfAnother(t *testing.T) {
	t.Parallel()
	random, began := rand.New(rand.NewPCG(1, 0)), march2.Unix()+9*24*hour+10*hour
	scanner := detect.NewScanner(time.UTC, march2, time.Unix(began+8*hour, 0))
	for at := march2.Unix(); at < began+8*hour; at += 6 {
		row := detect.Row{StartedAt: at, RecordedAt: at + 5, Operation: "busy", Session: random.Int64N(50)}
		row.User = fmt.Sprint(row.Session)
		ms, slowFor := 1000*math.Exp(0.5*random.NormFloat64()), int64(10*minute)
		if at%180 == 0 {
			row.Operation, slowFor = "rare", 3*hour
		}
		if at >= began && at < began+slowFor {
			ms *= 5
		}
		row.MS = int64(ms)
		scanner.Add(row)
		if at > began+30*minute && at < began+3*hour && at%minute == 0 {
			for _, found := range scanner.Slowdowns() {
				require.Zero(t, found.EndedAt, "after %d minutes", (at-began)/minute)
			}
		}
	}
	scanner.Flush()
	found := scanner.Slowdowns()
	require.Len(t, found, 1)
	require.InDelta(t, began+3*hour, found[0].EndedAt, 10*minute)
}

func TestHealthyOperationsDoNotEndASlowdownWhileTheSlowOneIsSeldomRun(t *testing.T) {
	t.Parallel()
	for seed := range uint64(12) {
		random, began := rand.New(rand.NewPCG(seed, 0)), march2.Unix()+8*24*hour+10*hour
		scanner := detect.NewScanner(time.UTC, march2, time.Unix(began+5*hour, 0))
		for at := march2.Unix(); at < began+5*hour; at += 45 {
			row := detect.Row{StartedAt: at, RecordedAt: at + 5, Operation: fmt.Sprint(random.IntN(3)), Session: random.Int64N(50)}
			row.User = fmt.Sprint(row.Session)
			// The slow operation makes most of the work at first, and then people avoid it.
			switch since := at - began; {
			case since >= 0 && since < 10*minute:
				row.Operation = "0"
			case since >= 0 && since < 2*hour && at%450 != 0:
				row.Operation = fmt.Sprint(1 + random.IntN(2))
			case since >= 0 && since < 2*hour:
				row.Operation = "0"
			}
			ms := 1000 * math.Exp(0.8*random.NormFloat64())
			if at >= began && at < began+2*hour && (row.Operation == "0" || at < began+12*minute) {
				ms *= 10
			}
			row.MS = int64(ms)
			scanner.Add(row)
			if at > began+20*minute && at < began+2*hour && at%180 == 0 {
				found := scanner.Slowdowns()
				require.Len(t, found, 1, "seed %d", seed)
				require.Zero(t, found[0].EndedAt, "seed %d, after %d minutes", seed, (at-began)/minute)
			}
		}
		scanner.Flush()
		// So few rows, and so scattered, date the end only roughly.
		require.InDelta(t, began+2*hour, scanner.Slowdowns()[0].EndedAt, 45*minute, "seed %d", seed)
	}
}
