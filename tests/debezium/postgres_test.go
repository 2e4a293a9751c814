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

	"github.com/apdex-stream/apdex-stream/internal/clickhouse"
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

	debezium := startConnect(t, broker, source.Config())
	dsn := chtest.DSN(t)
	db := chtest.Connect(t, dsn)
	env := harness.Env{Vars: map[string]string{"CLICKHOUSE_DSN": dsn, "PAYMENTS_KAFKA_BROKERS": guarded, "KAFKA_PASSWORD": "right"}}
	pipeline := harness.WriteFile(t, t.TempDir(), "payments.yaml", strings.NewReplacer(
		"# base64_text", "base64_text",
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
