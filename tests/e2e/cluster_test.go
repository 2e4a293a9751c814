package e2e

import (
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/replica"
	"github.com/apdex-stream/apdex-stream/internal/store/schema"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
	"github.com/apdex-stream/apdex-stream/tests/harness"
)

// newReplica starts a server on which the user `both` exists.
func newReplica(t *testing.T, configs ...string) *chtest.Server {
	server := chtest.NewServer(t, configs...)
	harness.WriteFile(t, server.Dir, "users.d/both.xml", "<clickhouse><users><both><password>the same</password></both></users></clickhouse>")
	server.Kill(t)
	server.Restart(t)
	return server
}

func listing(addresses ...string) string {
	return "clickhouse://both:the same@" + strings.Join(addresses, ",") + "/apdex"
}

func TestEveryConnectionPassesOverABlankFirstServer(t *testing.T) {
	long(t)
	t.Parallel()
	s, blank, used := newUpkeepSite(t, false), newReplica(t), newReplica(t)
	s.moveTo(listing(used.Endpoint.TCP()))
	s.infobase.History(50, s.now.Add(-aDay), s.now)
	s.stop(s.load(50))
	scores := s.expect(0, "report")

	s.env.Vars["CLICKHOUSE_DSN"] = listing(blank.Endpoint.TCP(), used.Endpoint.TCP())
	require.Equal(t, scores, s.expect(0, "report"))
	s.infobase.Step(30)
	process := s.start()
	process.Eventually(func() error { return s.infobase.Compare(t.Context(), s.db, "orders") })
	s.stop(process)
	require.Contains(t, s.expect(0, "status"), "orders")
	var created uint8
	require.NoError(t, chtest.Connect(t, blank.DSN("default")).QueryRow(t.Context(), "EXISTS DATABASE apdex").Scan(&created))
	require.Zero(t, created)
}

func TestALoadBalancerIsRefused(t *testing.T) {
	long(t)
	t.Parallel()
	s, servers := newUpkeepSite(t, false), []*chtest.Server{newReplica(t), newReplica(t)}
	for _, server := range servers {
		require.NoError(t, schema.Migrate(t.Context(), chtest.Connect(t, server.DSN("apdex")), schema.Apdex))
	}
	balancer, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = balancer.Close() })
	go func() {
		for n := 0; ; n++ {
			client, err := balancer.Accept()
			if err != nil {
				return
			}
			if server, err := net.Dial("tcp", servers[n%2].Endpoint.TCP()); err == nil {
				go func() { _, _ = io.Copy(server, client); _ = server.Close() }()
				go func() { _, _ = io.Copy(client, server); _ = client.Close() }()
			}
		}
	}()
	s.env.Vars["CLICKHOUSE_DSN"] = listing(balancer.Addr().String())
	require.Contains(t, s.expect(1, "-c", "orders.yaml"), "as a load balancer does")
	require.Contains(t, s.expect(1, "doctor", "orders.yaml"), "as a load balancer does")
}

const replicaConfig = `<clickhouse>
	<zookeeper><node><host>127.0.0.1</host><port>%s</port></node></zookeeper>
	<macros><cluster>main</cluster><shard>1</shard><replica>%s</replica></macros>
	<remote_servers><main><shard>
		<replica><host>127.0.0.1</host><port>1</port></replica><replica><host>127.0.0.1</host><port>2</port></replica>
	</shard></main></remote_servers>
</clickhouse>`

// createReplicated gives one server the product's tables, each with a UUID of its own. That is what ON CLUSTER,
// which the embedded engine refuses, does on a server that lacks them. They register in Keeper and stay read-only.
func createReplicated(t *testing.T, server *chtest.Server) {
	model, db := chtest.Open(t), chtest.Connect(t, server.DSN("apdex"))
	require.NoError(t, schema.Migrate(t.Context(), model, schema.Apdex))
	var statements []string
	require.NoError(t, model.QueryRow(t.Context(), `SELECT groupArray(create_table_query) FROM (
		SELECT create_table_query FROM system.tables WHERE database = currentDatabase() ORDER BY NOT endsWith(engine, 'MergeTree'),
			indexOf(['domains', 'operation_targets', 'target_history', 'scoring_lookup', 'scored_measurements', 'measurement_days', 'edited_operations', 'day_builds', 'apdex'], name))
		SETTINGS show_table_uuid_in_table_create_query_if_not_nil = 1`).Scan(&statements))
	for _, statement := range statements {
		require.NoError(t, db.Exec(t.Context(), strings.NewReplacer(model.Database+".", "", " ENGINE = ", " ENGINE = Replicated").Replace(statement)))
	}
}

func TestAReplacedReplicaJoinsTheOthersAndASplitPairIsRefused(t *testing.T) {
	long(t)
	t.Parallel()
	_, keeper, err := net.SplitHostPort(chtest.ZooKeeper(t))
	require.NoError(t, err)
	s := newUpkeepSite(t, false)
	old, fresh := newReplica(t, fmt.Sprintf(replicaConfig, keeper, "old")), newReplica(t, fmt.Sprintf(replicaConfig, keeper, "new"))
	createReplicated(t, old)
	harness.WriteFile(t, s.env.Dir, "config.yaml", "clickhouse:\n  cluster: {cluster}\n")
	both := listing(fresh.Endpoint.TCP(), old.Endpoint.TCP())
	s.env.Vars["CLICKHOUSE_DSN"] = both
	db := chtest.Connect(t, fresh.DSN("apdex"))
	migrate := func(dsn string) error {
		db, err := clickhouse.Open(t.Context(), clickhouse.Config{DSN: dsn, Cluster: "{cluster}"})
		require.NoError(t, err)
		defer func() { _ = db.Close() }()
		return schema.Migrate(t.Context(), db, schema.Apdex)
	}

	require.ErrorContains(t, migrate(both), "run `apdex-stream add-replica`")
	require.ErrorContains(t, migrate(listing(fresh.Endpoint.TCP())), "has 2 servers, and the address lists 1")
	findings := s.expect(1, "doctor", "orders.yaml")
	require.Contains(t, findings, fresh.Endpoint.TCP()+" lacks carried_values, checkpoints, ")
	require.NotContains(t, findings, "knows no cluster")
	require.Contains(t, s.expect(1, "report"), "is read-only, and has no measurements")

	s.expect(0, "add-replica")
	var tables, shared uint64
	require.NoError(t, db.QueryRow(t.Context(), "SELECT count(), countIf(total_replicas = 2) FROM system.replicas").Scan(&tables, &shared))
	require.Greater(t, tables, uint64(15))
	require.Equal(t, tables, shared, "Keeper has both servers under each table")
	require.NotContains(t, s.expect(1, "doctor", "orders.yaml"), " lacks ")
	db.Cluster = "main"
	require.ErrorIs(t, replica.CheckCanDelete(t.Context(), db), replica.ErrBehind, "it cannot know what it has still to fetch")

	require.NoError(t, db.Exec(t.Context(), "DROP DATABASE apdex SYNC"))
	createReplicated(t, fresh)
	for _, command := range [][]string{{"doctor", "orders.yaml"}, {"report"}, {"-c", "orders.yaml"}} {
		require.Contains(t, s.expect(1, command...), "the replicas have split")
	}

	old.Kill(t)
	require.NoError(t, chtest.Connect(t, fresh.DSN("default")).Exec(t.Context(), "DROP DATABASE apdex SYNC"))
	_, err = clickhouse.Open(t.Context(), clickhouse.Config{DSN: both, Cluster: "main"})
	require.ErrorContains(t, err, "no replica that answers has the tables")
	require.True(t, clickhouse.Transient(err), "a pipeline waits for the other")
}
