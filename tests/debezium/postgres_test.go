//go:build debezium && unix

package debezium

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/doubt"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
	"github.com/apdex-stream/apdex-stream/tests/harness"
)

func TestClickHouseEqualsPostgreSQLAfterDebeziumIsKilled(t *testing.T) {
	t.Parallel()
	broker, guarded := startKafka(t)
	source := startPostgres(t)
	execute := func(statements string) {
		t.Helper()
		_, err := source.Exec(t.Context(), statements)
		require.NoError(t, err)
	}
	execute(read(t, "testdata/infobase.sql"))
	execute("CALL measure(1, 2000)")

	script := read(t, harness.Root("deploy", "debezium", "payments-postgres.sql"))
	_, err := source.Exec(t.Context(), script)
	require.ErrorContains(t, err, "max_slot_wal_keep_size has no limit")
	execute("ALTER SYSTEM SET max_slot_wal_keep_size = '64MB'")
	execute("SELECT pg_reload_conf()")
	harness.Eventually(t, func() error {
		_, err := source.Exec(t.Context(), script)
		return err
	})
	execute("DELETE FROM _inforg4821 WHERE _fld4824 = 1999") // 1C is not held up by a connector that has yet to start
	holds := func(query string) func() error {
		return func() error {
			var yes bool
			if err := source.QueryRow(t.Context(), query).Scan(&yes); err != nil || yes {
				return err
			}
			return errors.New("not yet: " + query)
		}
	}

	debezium := startConnect(t, broker, source.Config())
	dsn := chtest.DSN(t)
	db := chtest.Connect(t, dsn)
	env := harness.Env{Vars: map[string]string{"CLICKHOUSE_DSN": dsn, "PAYMENTS_KAFKA_BROKERS": guarded, "KAFKA_PASSWORD": "right"}}
	pipeline := harness.WriteFile(t, t.TempDir(), "payments.yaml", strings.NewReplacer(
		"# base64_text", "keep_history: false\n        base64_text",
		"  kafka:\n", "  kafka:\n    sasl: [{mechanism: SCRAM-SHA-512, username: apdex, password: '${KAFKA_PASSWORD}'}]\n",
	).Replace(read(t, harness.Root("pipelines", "payments.yaml"))))
	stream := env.Start(t, "-c", pipeline)
	converge := func(step string) {
		t.Helper()
		debezium.await(func() error {
			select {
			case <-stream.Exited():
				t.Fatal("apdex-stream has ended")
			default:
			}
			if doubts, err := doubt.List(t.Context(), db); err != nil || len(doubts) > 0 {
				return fmt.Errorf("in doubt: %v %w", doubts, err)
			}
			return difference(t, source, db)
		})
		t.Log("equal after", step)
	}
	converge("the snapshot")

	execute(`CALL measure(2001, 3000);
		DELETE FROM _inforg4821 WHERE _fld4824 % 10 = 0;
		UPDATE _inforg4821 SET _fld4826 = _fld4826 + 1 WHERE _fld4824 % 10 = 1;
		UPDATE _inforg4821 SET _fld4831 = 'Петров' WHERE _fld4824 % 10 = 2;
		UPDATE _inforg4821 SET _fld4823 = _fld4823 + 1 WHERE _fld4824 % 10 = 3;
		CALL measure(10, 10);
		UPDATE _reference58 SET _fld4804 = 7.5, _fld4801 = 'Переименована' WHERE _idrref = reference(3);
		DELETE FROM _reference58 WHERE _idrref = reference(4)`)
	converge("inserts, deletes and updates")
	debezium.await(debezium.savedAChange)

	// verify reads PostgreSQL itself, and waits for the connector before it calls a difference real.
	require.Contains(t, env.Output(t, "verify", "--source", source.Config().ConnString(), pipeline), "equal")
	require.NoError(t, db.Exec(t.Context(), "DELETE FROM measurements WHERE session = 2005"))
	require.Equal(t, 1, env.Run(t, "verify", "--source", source.Config().ConnString(), pipeline).Code)
	env.Output(t, "verify", "--repair", "--source", source.Config().ConnString(), pipeline)
	execute("UPDATE _inforg4821 SET _fld4831 = 'Иванова' WHERE _fld4824 = 2005")
	converge("a repair, and a change of the repaired row")

	// This task has made the slot, so its snapshots all have one LSN, which is below the changes'.
	env.Output(t, "resync", pipeline)
	signal(t, broker, `{"type":"execute-snapshot","data":{"type":"blocking","data-collections":["public._inforg4821","public._reference58"]}}`)
	converge("a resync")

	// The kill comes as soon as this begins to arrive, so that Debezium sends part of it twice.
	execute(`CALL measure(3001, 23000); DELETE FROM _inforg4821 WHERE _fld4824 BETWEEN 3001 AND 4000`)
	debezium.await(func() error {
		var arrived uint64
		if err := db.QueryRow(t.Context(), "SELECT count() FROM measurements WHERE session > 3000").Scan(&arrived); err != nil || arrived > 0 {
			return err
		}
		return errors.New("the large transaction has not begun to arrive")
	})
	debezium.end(os.Kill)
	execute(`DELETE FROM _inforg4821 WHERE _fld4824 < 500; UPDATE _inforg4821 SET _fld4833 = true WHERE _fld4824 % 100 = 5`)
	debezium.start(t)
	converge("the kill")

	// While 1C's tables are idle, the heartbeat alone moves the slot past what others write.
	execute("CREATE TABLE other AS SELECT generate_series(1, 1000) AS n")
	var written string
	require.NoError(t, source.QueryRow(t.Context(), "SELECT pg_current_wal_lsn()::text").Scan(&written))
	debezium.await(holds("SELECT confirmed_flush_lsn >= '" + written + "' FROM pg_replication_slots"))

	// A stopped connector loses its slot, and the disk stays free. Its next snapshot mends what it missed.
	debezium.call(t, http.MethodPut, "/stop")
	debezium.await(holds("SELECT NOT active FROM pg_replication_slots"))
	execute(`DELETE FROM _inforg4821 WHERE _fld4824 > 6000; UPDATE _inforg4821 SET _fld4831 = 'Сидоров' WHERE _fld4824 % 10 = 2`)
	for range 8 {
		execute("INSERT INTO other VALUES (1); SELECT pg_switch_wal()")
	}
	execute("CHECKPOINT")
	debezium.await(holds("SELECT wal_status = 'lost' FROM pg_replication_slots"))
	execute("SELECT pg_drop_replication_slot('apdex_payments')")
	debezium.call(t, http.MethodDelete, "/offsets")
	debezium.call(t, http.MethodPut, "/resume")
	stream.WaitLog("resync --last-snapshot")
	env.Output(t, "resync", "--last-snapshot", pipeline)
	converge("a lost slot")

	// 1C restructures a table by filling a new one, and may delete from that before the script has run again.
	execute(`CREATE TABLE _inforg4821ng (LIKE _inforg4821 INCLUDING INDEXES); INSERT INTO _inforg4821ng SELECT * FROM _inforg4821;
		DROP TABLE _inforg4821 CASCADE; ALTER TABLE _inforg4821ng RENAME TO _inforg4821; DELETE FROM _inforg4821 WHERE _fld4824 > 5000`)
	execute(script)
	env.Output(t, "resync", pipeline)
	debezium.call(t, http.MethodPut, "/stop")
	debezium.call(t, http.MethodDelete, "/offsets")
	debezium.call(t, http.MethodPut, "/resume")
	converge("a restructuring")
	execute("DELETE FROM _inforg4821 WHERE _fld4824 > 4500")
	converge("deletes from the new table")

	// A signalled snapshot is no restore, and one of some rows removes no others.
	signal(t, broker, `{"type":"execute-snapshot","data":{"type":"blocking","data-collections":["public._inforg4821"],
		"additional-conditions":[{"data-collection":"public._inforg4821","filter":"SELECT * FROM _inforg4821 WHERE _fld4824 < 700"}]}}`)
	stream.Eventually(func() error {
		if strings.Count(stream.Log(), "resync --last-snapshot") < 2 {
			return errors.New("the snapshot has not been judged")
		}
		return nil
	})
	require.NoError(t, difference(t, source, db))
	signal(t, broker, `{"type":"execute-snapshot","data":{"type":"blocking","data-collections":["public._inforg4821"]}}`)
	converge("signalled snapshots")

	var letters uint64
	require.NoError(t, db.QueryRow(t.Context(), "SELECT count() FROM dead_letters").Scan(&letters))
	assert.Zero(t, letters)
	assert.Zero(t, stream.Term().Code)

	// The broker is dear to start, so these share it.
	t.Run("offsets that the broker has removed stop the pipeline", func(t *testing.T) {
		loseARecord(t, broker, "payments.public._inforg4821")
		result := env.Run(t, "-c", pipeline)
		assert.NotZero(t, result.Code)
		assert.Contains(t, result.Stderr, "retention removed offsets")
	})
	t.Run("so does a wrong password", func(t *testing.T) {
		env.Vars["KAFKA_PASSWORD"] = "mistyped"
		result := env.Run(t, "-c", pipeline)
		assert.NotZero(t, result.Code)
		assert.Contains(t, result.Stderr, "check username and password")
		assert.NotContains(t, result.Stderr, "mistyped")
	})
	t.Run("retire prints the statements that drop the slot", func(t *testing.T) {
		debezium.end(os.Kill)
		harness.Eventually(t, holds("SELECT NOT active FROM pg_replication_slots"))
		_, statements, _ := strings.Cut(env.Output(t, "retire", "payments"), `the database "postgres":`)
		execute(statements)
		require.NoError(t, holds("SELECT NOT EXISTS (SELECT FROM pg_replication_slots) AND NOT EXISTS (SELECT FROM pg_publication)")())
	})
}

func signal(t *testing.T, broker, value string) {
	client, err := kgo.NewClient(kgo.SeedBrokers(broker), kgo.AllowAutoTopicCreation())
	require.NoError(t, err)
	defer client.Close()
	require.NoError(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "signals", Key: []byte("payments"), Value: []byte(value)}).FirstErr())
}

// call repeats a request until Connect takes it.
func (c *connect) call(t *testing.T, method, path string) {
	c.await(func() error {
		request, err := http.NewRequestWithContext(t.Context(), method, c.url+path, nil)
		require.NoError(t, err)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer func() { _ = response.Body.Close() }()
		if body, _ := io.ReadAll(response.Body); response.StatusCode >= http.StatusBadRequest {
			return fmt.Errorf("%s %s: %s", method, path, body)
		}
		return nil
	})
}

// loseARecord writes one, and removes the log up to and including it.
func loseARecord(t *testing.T, broker, topic string) {
	client, err := kgo.NewClient(kgo.SeedBrokers(broker))
	require.NoError(t, err)
	defer client.Close()
	record, err := client.ProduceSync(t.Context(), &kgo.Record{Topic: topic}).First()
	require.NoError(t, err)
	var below kadm.Offsets
	below.AddOffset(topic, record.Partition, record.Offset+1, -1)
	deleted, err := kadm.NewClient(client).DeleteRecords(t.Context(), below)
	require.NoError(t, errors.Join(err, deleted.Error()))
}

// savedAChange is nil once Connect has saved a position past the snapshot.
func (c *connect) savedAChange() error {
	response, err := http.Get(c.url + "/offsets")
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err == nil && (!strings.Contains(string(body), `"lsn"`) || strings.Contains(string(body), `"snapshot"`)) {
		return fmt.Errorf("offsets: %s", body)
	}
	return err
}

// Each side prints its rows as lines of text. PostgreSQL does the decoding that the product must match.
var tables = []struct{ source, stored string }{
	{
		`SELECT concat_ws('|', shown(_fld4822rref), _fld4823 - 62135596800000, _fld4824, _fld4829, (_fld4826 * 1000)::bigint, _fld4827,
			_fld4831, _fld4833::text, _fld4828, _fld4828::text::json->>'КонфВер', 1) FROM _inforg4821`,
		`SELECT concatWithSeparator('|', operation_id, toUnixTimestamp64Milli(started_at), session, recorded_at, duration_ms, weight,
			user, failed, comment, config_version) || '|' || toString(sum(sign)) FROM measurements
			GROUP BY operation_id, started_at, session, recorded_at, duration_ms, weight, user, failed, comment, config_version HAVING sum(sign) != 0`,
	},
	{
		`SELECT concat_ws('|', shown(_idrref), _fld4801, _description, (_fld4804 * 1000)::bigint, 1) FROM _reference58`,
		`SELECT concatWithSeparator('|', operation_id, name, title, target_ms) || '|' || toString(sum(sign)) FROM operations
			GROUP BY operation_id, name, title, target_ms HAVING sum(sign) != 0`,
	},
}

func difference(t *testing.T, source *pgx.Conn, db *clickhouse.DB) error {
	for _, table := range tables {
		rows, err := source.Query(t.Context(), table.source)
		require.NoError(t, err)
		want, err := pgx.CollectRows(rows, pgx.RowTo[string])
		require.NoError(t, err)
		require.NotEmpty(t, want)

		var got []string
		if err := db.QueryRow(t.Context(), "SELECT groupArray(*) FROM ("+table.stored+")").Scan(&got); err != nil {
			return err
		}
		if len(got) != len(want) {
			return fmt.Errorf("ClickHouse has %d rows, and PostgreSQL %d", len(got), len(want))
		}
		slices.Sort(want)
		slices.Sort(got)
		for i := range want {
			if got[i] != want[i] {
				return fmt.Errorf("ClickHouse has\n%s\nand PostgreSQL\n%s", got[i], want[i])
			}
		}
	}
	return nil
}
