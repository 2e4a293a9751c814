package deadletter

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/store/schema"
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
		require.NoError(t, Remove(t.Context(), db, []Letter{was}))
		require.Equal(t, "b", list(Filter{Pipelines: []string{"it's"}})[0].Raw)
		require.Len(t, list(Filter{}), 2)
	}
}

func TestOnlyALetterThatHadOutlivedTheLogAtTheUpgradeIsTooOld(t *testing.T) {
	db := chtest.Open(t)
	require.NoError(t, schema.Migrate(t.Context(), db, schema.Core))
	require.NoError(t, db.Exec(t.Context(), "ALTER TABLE schema_migrations UPDATE applied_at = now() - INTERVAL 100 DAY WHERE 1 SETTINGS mutations_sync = 1"))
	_, err := Put(t.Context(), db, []Letter{{Raw: "a", FailedAt: time.Now().AddDate(0, 0, -115)}, {Raw: "b", FailedAt: time.Now().AddDate(0, 0, -113)}})
	require.NoError(t, err)
	letters, err := List(t.Context(), db, Filter{})
	require.NoError(t, err)
	require.Equal(t, []bool{false, true}, []bool{letters[0].Replayable, letters[1].Replayable})
}

func TestASealedLetterShowsNoMaskedValueAndOpensOnlyWithItsSecret(t *testing.T) {
	const name = "Иванова Анна Петровна (бухгалтерия, второй этаж)"
	event := `{"after":{"_Fld1":"` + name + `","_Fld2":"abc"},"source":{"table":"_InfoRg1"},"op":"c"}`
	seal := Seal{Secret: "one", Columns: []string{"_fld1"}}
	for reason, want := range map[string]string{
		`_Fld2: "abc" is not a number`:                  `_Fld2: "abc" is not a number`,
		`expected number, got string ("` + name + `")`:  `expected number, got string ((masked))`,
		`column user: "Иванова Анна Пет... is too long`: `column user: (masked)`,
		`no such person: ` + name:                       `no such person: (masked)`,
	} {
		require.Equal(t, want, seal.Close(Letter{Raw: event, Reason: reason}).Reason)
	}
	require.Equal(t, "bad (masked) here", seal.Close(Letter{Raw: event[:40], Reason: `bad "Иванова" here`}).Reason)
	require.Equal(t, `_InfoRg1: (masked) is wrong`, Seal{Secret: "one"}.Scrub(`_InfoRg1: "abc" is wrong`, []byte(event)))

	letter := seal.Close(Letter{Raw: event})
	require.NotContains(t, letter.Raw, "Иванова")
	require.Equal(t, letter.ID, seal.Close(Letter{Raw: event}).ID)
	require.NotEqual(t, IDOf([]byte(event)), letter.ID)
	opened, err := Seal{Secret: "two", Former: "one"}.Open(letter)
	require.NoError(t, err)
	require.Equal(t, event, string(opened))
	_, err = Seal{Secret: "two"}.Open(letter)
	require.ErrorContains(t, err, "another secret")
}
