package when_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/when"
)

// In Moscow it is already Tuesday, the 31st.
var now = time.Date(2026, time.March, 30, 22, 0, 0, 0, time.UTC)

func TestATimeIsReadAsPeopleTypeIt(t *testing.T) {
	moscow, err := time.LoadLocation("Europe/Moscow")
	require.NoError(t, err)
	for want, texts := range map[string][]string{
		"2026-12-31 00:00:00":   {"31.12.2026", "2026-12-31", "31.12.26", " 31.12.2026 г.", "2026/12/31", "31.12.2026 0:00:00"},
		"2026-03-02 11:00:00":   {"02.03.2026 11:00", "2.3.2026, 11:00", "02.03.2026\u00a011:00:00", "2026-03-02T11:00", "2026-03-02T08:00:00Z", "2026-03-02 13:00 +05"},
		"2026-02-28 22:00:00.5": {"2026-03-01T00:00:00.5+05:00"},
		"2026-11-01 00:00:00":   {"2026-11", "11.2026"},
		"2026-03-31 00:00:00":   {"1h", "1ч", "1 Ч", "60 min", "now-1h", "1 hour ago", "1 час назад", "today", "Сегодня"},
		"2026-03-30 23:30:00":   {"1h30m", "1ч 30м", "1,5ч", "90m", "вчера 23:30"},
		"2026-03-24 01:00:00":   {"7d", "7д", "1w"},
		"2026-03-30 00:00:00":   {"yesterday", "ВЧЕРА", "this-week"},
		"2026-03-23 00:00:00":   {"last week"},
		"2026-02-01 00:00:00":   {"last-month", "прошлый месяц"},
		"2026-02-28 01:00:00":   {"1mo", "1 мес."},
		"2026-03-31 09:05:00":   {"9:05"},
	} {
		for _, text := range texts {
			moment, err := when.Parse(text, now)
			require.NoError(t, err, text)
			require.Equal(t, want, moment(moscow).In(moscow).Format("2006-01-02 15:04:05.9"), text)
		}
	}
}

func TestADayWhoseMidnightIsSkippedStartsWhenTheClocksResume(t *testing.T) {
	santiago, err := time.LoadLocation("America/Santiago")
	require.NoError(t, err)
	moment, err := when.Parse("2026-09-06", now)
	require.NoError(t, err)
	require.Equal(t, "2026-09-06T04:00:00Z", moment(santiago).UTC().Format(time.RFC3339))
}

func TestWhatIsNoTimeOrCouldBeTwoIsRefused(t *testing.T) {
	for text, cause := range map[string]string{
		"": "use a date", "30.02.2026": "use a date", "12.31.2026": "use a date", "7": "use a date", "1h30": "use a date", "вчера 25:00": "use a date",
		"03/04/2026": "cannot be told apart", "3M": "minutes or months", "99999999999d": "longer than",
	} {
		_, err := when.Parse(text, now)
		require.ErrorContains(t, err, cause, text)
	}
}

func TestALengthTakesDaysMonthsAndYears(t *testing.T) {
	for text, hours := range map[string]float64{"0": 0, "0s": 0, "1h30m": 1.5, "30d": 720, "3mo": 2232, "2 года": 17568, "900000ms": 0.25} {
		d, err := when.Duration(text)
		require.NoError(t, err, text)
		require.Equal(t, hours, d.Hours(), text)
	}
}
