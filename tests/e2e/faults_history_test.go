package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/apdex-stream/apdex-stream/tests/workload"
)

// quietly does something while the infobase is otherwise idle, and waits for ClickHouse to follow.
func (r *faultRun) quietly(steps ...func()) {
	r.stopTraffic()
	for _, step := range steps {
		step()
		r.process.Eventually(r.compare)
	}
	r.startTraffic()
}

// cleanUp has 1C replace an old row and then clean up. What it cleans up must outlive every later fault.
func (r *faultRun) cleanUp() {
	old := time.Now().AddDate(0, 0, -50).Add(-time.Duration(r.random.Int64N(int64(30 * aDay))))
	replaced := r.infobase.Invent(old)
	r.quietly(
		func() { r.infobase.Record(replaced, r.infobase.Invent(old.Add(time.Second))) },
		func() {
			replaced.DurationMS++
			r.infobase.Record(replaced)
		},
		func() { require.Equal(r.t, 2, r.infobase.CleanUp(time.Now().AddDate(0, 0, -40))) },
	)
}

func (r *kafkaRun) historyFaults() []fault {
	return []fault{
		{name: "the log expires, and old inserts come again", strike: r.replayInserts},
		{name: "an update whose new row cannot be stored", strike: r.poisonUpdate},
	}
}

func (r *kafkaRun) replayInserts() {
	var before time.Time
	recordOne := func() { r.infobase.Record(r.infobase.Invent(time.Now())) }
	r.quietly(
		func() { r.infobase.Step(60) },
		func() { r.awaitConsumed() },
		func() {
			require.NoError(r.t, r.settled.QueryRow(r.t.Context(), "SELECT now64(6)").Scan(&before))
			recordOne()
		},
		func() {
			old := fmt.Sprint(" WHERE toUnixTimestamp64Micro(_arrived_at) < ", before.UnixMicro())
			r.exec("CREATE TABLE IF NOT EXISTS plain.expired ENGINE = MergeTree ORDER BY () EMPTY AS SELECT * FROM measurements_changes",
				"INSERT INTO plain.expired SELECT * FROM measurements_changes"+old,
				"ALTER TABLE measurements_changes DELETE"+old+" SETTINGS mutations_sync = 1")
			r.logExpired = true
			r.connector.mu.Lock()
			r.connector.produce(slices.DeleteFunc(slices.Clone(r.connector.recent), func(e workload.Event) bool { return !bytes.Contains(e.Value, []byte(`"op":"c"`)) }))
			r.connector.mu.Unlock()
			r.awaitConsumed()
		},
	)
}

// awaitConsumed returns once the group has committed all that the topics hold.
func (r *kafkaRun) awaitConsumed() {
	r.process.Eventually(func() error {
		lags, err := kadm.NewClient(r.connector.producer).Lag(r.t.Context(), "orders")
		if behind := lags["orders"].Lag.Total(); err == nil && behind > 0 {
			err = fmt.Errorf("%d records are not committed", behind)
		}
		return err
	})
}

func (r *kafkaRun) poisonUpdate() {
	r.quietly(func() {
		r.infobase.Record(r.infobase.Invent(time.Now()))
		update := r.connector.last(`"op":"c"`)
		var event map[string]json.RawMessage
		require.NoError(r.t, json.Unmarshal(update.Value, &event))
		event["op"], event["before"] = []byte(`"u"`), event["after"]
		event["after"] = append(bytes.Clone(bytes.TrimSuffix(event["after"], []byte("}"))), `,"_Fld29776":-5}`...)
		event["source"] = append(bytes.TrimSuffix(event["source"], []byte("}")), `,"event_serial_no":2}`...)
		var err error
		update.Value, err = json.Marshal(event)
		require.NoError(r.t, err)
		var now time.Time
		require.NoError(r.t, r.settled.QueryRow(r.t.Context(), "SELECT now()").Scan(&now))
		r.connector.produce([]workload.Event{update})
		r.process.Eventually(func() error {
			return r.settled.QueryRow(r.t.Context(), "SELECT true FROM dead_letters WHERE reason LIKE '%is below zero%' AND failed_at >= ? LIMIT 1", now).Scan(new(bool))
		})
	})
}
