package clickhousecollapse

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/collapse"
	"github.com/apdex-stream/apdex-stream/internal/store/replica"
	"github.com/apdex-stream/apdex-stream/internal/store/schema"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
)

// pair is two servers whose replication is the test: it carries parts from one to the other.
type pair struct {
	*testing.T
	first, second *chtest.Server
	// dsn lists both.
	dsn string
}

func newPair(t *testing.T) pair {
	p := pair{T: t, first: chtest.NewServer(t), second: chtest.NewServer(t)}
	for _, server := range []*chtest.Server{p.first, p.second} {
		users := filepath.Join(server.Dir, "users.d")
		require.NoError(t, os.MkdirAll(users, 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(users, "writer.xml"),
			[]byte("<clickhouse><users><writer><password>both servers</password></writer></users></clickhouse>"), 0o600))
		server.Kill(t)
		server.Restart(t)
		db := withTable(t, server.DSN("shop"))
		require.NoError(t, schema.Migrate(t.Context(), db, schema.Core))
		_, err := collapse.Open(t.Context(), db, "t")
		require.NoError(t, err)
	}
	p.dsn = fmt.Sprintf("clickhouse://writer:both servers@%s,%s/shop", p.first.Endpoint.TCP(), p.second.Endpoint.TCP())
	return p
}

func (p pair) db(server *chtest.Server) *clickhouse.DB {
	return chtest.Connect(p.T, server.DSN("shop"))
}

// carry attaches a copy of each of a table's parts that the first server wrote with the given block numbers.
func (p pair) carry(table string, blocks ...int) {
	from, to := p.db(p.first), p.db(p.second)
	var folder string
	require.NoError(p, to.QueryRow(p.Context(), "SELECT data_paths[1] FROM system.tables WHERE database = 'shop' AND name = $1", table).Scan(&folder))
	for _, block := range blocks {
		var name, path string
		require.NoError(p, from.QueryRow(p.Context(), `SELECT name, path FROM system.parts
			WHERE database = 'shop' AND table = $1 AND min_block_number = $2 AND max_block_number = $2`, table, block).Scan(&name, &path))
		require.NoError(p, os.CopyFS(filepath.Join(folder, "detached", name), os.DirFS(path)))
		require.NoError(p, to.Exec(p.Context(), fmt.Sprintf("ALTER TABLE %s ATTACH PART '%s'", table, name)))
	}
}

func (p pair) mending(db *clickhouse.DB) bool {
	status, err := replica.Read(p.Context(), db, "")
	require.NoError(p, err)
	return status.Open
}

// diverge leaves the first server dead with three writes that the second has not fetched in full.
// The writer has moved, and its source has been rewound and has gone on.
func (p pair) diverge() *output {
	o := start(p.T, p.dsn, "{table: t, replica_margin: 1h}")
	require.NoError(p, p.db(p.first).Exec(p.Context(), "SYSTEM STOP MERGES"))
	write(p.T, o, put(1, 1, 1), put(1, 2, 1))
	p.carry("writer_replicas", 1)
	p.carry("t_changes", 1)
	p.carry("t", 1)
	write(p.T, o, put(2, 3, 1), put(2, 4, 1), put(2, 5, 1), put(2, 6, 1))
	write(p.T, o, del(3, 1), put(3, 2, 2), del(3, 6))
	p.carry("t", 3) // out of order, and without its log
	require.Empty(p, column(p.T, p.db(p.second), "SELECT * FROM t WHERE id = 3"))

	before := o.pipeline.Replica()
	p.first.Kill(p.T)
	write(p.T, o, put(2, 3, 1), put(2, 4, 1), put(2, 5, 1), put(2, 6, 1), del(3, 1), put(3, 2, 2), del(3, 6))
	require.NotEqual(p, before, o.pipeline.Replica(), "the inputs' signal to rewind")
	write(p.T, o, del(4, 4), put(4, 5, 2))
	return o
}

func (p pair) requireExact(db *clickhouse.DB) {
	want := []string{"(2,2,1)", "(3,1,1)", "(5,2,1)"}
	for range 2 {
		require.Equal(p, want, net(p.T, db))
		require.Equal(p, want, column(p.T, db, "SELECT * FROM t FINAL ORDER BY id"))
		require.NoError(p, db.Exec(p.Context(), "OPTIMIZE TABLE t FINAL"))
	}
}

func TestAReplicaThatNeverReturnsLeavesNoGhostOrHole(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	require.NoError(t, p.diverge().Close(t.Context()))
	second := p.db(p.second)
	require.True(t, p.mending(second))

	start(t, strings.Replace(p.dsn, p.first.Endpoint.TCP()+",", "", 1), "{table: t, replica_margin: 1s}")
	eventually(t, func() bool { return !p.mending(second) })
	p.requireExact(second)
}

func TestPartsThatArriveLateAreMendedEvenAfterACrash(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	moved := p.diverge()
	require.NoError(t, moved.Close(t.Context()))

	p.first.Restart(t)
	p.carry("t_changes", 2, 3)
	p.carry("t", 2)
	second := p.db(p.second)
	require.True(t, slices.Contains(net(t, second), "(3,1,2)") || slices.Contains(net(t, second), "(4,1,1)"), "a double or a ghost")

	// The first server answers again, and believes that the domain is still its own.
	restarted := start(t, p.dsn, "{table: t, replica_margin: 1s}")
	require.Equal(t, moved.pipeline.Replica(), restarted.pipeline.Replica())
	eventually(t, func() bool { return !p.mending(second) })
	p.requireExact(second)
}

func TestAnIdleWriterFollowsItsDomainToAnotherReplica(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	idle := start(t, p.dsn, "{table: t, replica_margin: 2s}")
	cutOff := start(t, p.second.DSN("shop"), "table: t")
	require.NotEqual(t, idle.pipeline.Replica(), cutOff.pipeline.Replica())

	p.first, p.second = p.second, p.first
	p.carry("writer_replicas", 1)
	eventually(t, func() bool { return idle.pipeline.Replica() == cutOff.pipeline.Replica() })
	require.Equal(t, []string{"(2)"}, column(t, p.db(p.first), "SELECT uniqExact(claimed_at) FROM writer_replicas"), "a claim that has its last writes mended")
}

func TestAServerWithNoReplicatedTablesWaitsForNoParts(t *testing.T) {
	t.Parallel()
	db := chtest.Open(t)
	db.Cluster = "main"
	missing, err := replica.Missing(t.Context(), db)
	require.NoError(t, err)
	require.Nil(t, missing)
}
