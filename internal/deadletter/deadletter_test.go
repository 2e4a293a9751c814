package deadletter

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/collapse"
	"github.com/apdex-stream/apdex-stream/internal/schema"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
)

func TestMain(m *testing.M) { chtest.Main(m) }

func TestAnEventIsTheSameAtEveryDelivery(t *testing.T) {
	const event = `{"after":{"id":%d},"source":{"ts_ms":5},"ts_ms":%d}`
	for _, form := range []string{event, `{"schema":null,"payload":` + event + `}`} {
		require.Equal(t, IDOf(fmt.Appendf(nil, form, 1, 10)), IDOf(fmt.Appendf(nil, form, 1, 20)))
		require.NotEqual(t, IDOf(fmt.Appendf(nil, form, 1, 10)), IDOf(fmt.Appendf(nil, form, 2, 10)))
	}
	require.NotEqual(t, IDOf([]byte(`{"ts_ms":1}`)), IDOf([]byte(`{"ts_ms":2}`)), "a row's own column")
	require.NotEqual(t, IDOf([]byte(`{"source":1, x`)), IDOf([]byte(`{"source":1, y`)))
}

func TestALetterKeepsItsAgeAndTakesTheNewestReason(t *testing.T) {
	for _, dsn := range []string{chtest.DSN(t), chtest.HTTPDSN(t)} {
		db := chtest.Connect(t, dsn)
		list := func(f Filter) []Letter {
			letters, err := List(t.Context(), db, f)
			require.NoError(t, err)
			return letters
		}
		put := func(wantNew int, letters ...Letter) {
			added, err := Put(t.Context(), db, letters)
			require.NoError(t, err)
			require.Equal(t, wantNew, added)
		}
		require.Empty(t, list(Filter{}))
		require.NoError(t, schema.Migrate(t.Context(), db, schema.Core))

		avro := Letter{Pipeline: "it's", Domain: "orders", Raw: "\x00\xff", Reason: "first"}
		put(2, avro, avro, Letter{Pipeline: "it's", Raw: "b"})
		put(1, Letter{Pipeline: "other", Raw: avro.Raw})
		was := list(Filter{Domain: "orders"})[0]
		avro.Reason = "second"
		put(0, avro)
		was.Reason = "second"
		require.Equal(t, []Letter{was}, list(Filter{Domain: "orders"}))
		require.Equal(t, avro.Raw, was.Raw)

		page := list(Filter{Limit: 1})
		require.Equal(t, list(Filter{}), append(page, list(Filter{After: page[0]})...))
		require.NoError(t, Remove(t.Context(), db, "it's", []string{was.ID}))
		require.Equal(t, "b", list(Filter{Pipeline: "it's"})[0].Raw)
		require.Len(t, list(Filter{}), 2)
	}
}

func TestALetterOlderThanTheLogIsNotReplayed(t *testing.T) {
	letter := Letter{FailedAt: time.Now()}
	require.NoError(t, letter.Replayable(letter.FailedAt.Add(collapse.LogRetention-time.Second)))
	err := letter.Replayable(letter.FailedAt.Add(collapse.LogRetention))
	require.ErrorIs(t, err, ErrTooOld)
	require.ErrorContains(t, err, "verify")
}
