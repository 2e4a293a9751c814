package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/schema"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
	"github.com/apdex-stream/apdex-stream/tests/harness"
	"github.com/apdex-stream/apdex-stream/tests/standin"
	"github.com/apdex-stream/apdex-stream/tests/workload"
)

var (
	faultCount = flag.Int("faults", 0, "the number of faults on each route; 0 is one of each main kind")
	faultSeed  = flag.Uint64("seed", 1, "the seed of the fault run's traffic and of its choices")
	faultName  = flag.String("fault", "", "draw only the faults whose names match this pattern")
)

// fault is one kind of failure. Its strike returns only once the failure has really happened.
type fault struct {
	name   string
	strike func()
	// heals marks a fault that ends in a new snapshot or a repair, which would hide earlier damage.
	heals bool
	// rare ones are left out of the short run.
	rare bool
}

// faultRun is the built binary between a live infobase and a ClickHouse of its own.
type faultRun struct {
	t        *testing.T
	random   *rand.Rand
	source   *standin.Source
	infobase *workload.Workload
	engine   *chtest.Server
	relay    *faultRelay
	// settled is the product's database. plain gets the same deliveries as plain sign inserts.
	settled, plain *clickhouse.DB

	env                 harness.Env
	file, unbundledFile string
	starts              int
	process             *harness.Process

	stopTraffic func()
	comparisons int
	// logExpired says that entries of the log are in plain.expired alone.
	logExpired bool
	// resends says that the input sends rows again even when nothing fails.
	resends bool
}

func newFaultRun(t *testing.T, sink func([]workload.Event)) *faultRun {
	r := &faultRun{t: t, random: rand.New(rand.NewPCG(*faultSeed, 0)), source: standin.NewStandIn(t, standin.Russian()), engine: chtest.NewServer(t)}
	r.source.Control().JoinAvailabilityGroup()
	r.infobase = workload.New(r.source, workload.Options{Seed: *faultSeed, Operations: 40, Sink: sink})
	r.infobase.History(600, time.Now().AddDate(0, 0, -25), time.Now())

	r.settled, r.plain = chtest.Connect(t, r.engine.DSN("apdex")), chtest.Connect(t, r.engine.DSN("plain"))
	require.NoError(t, schema.Migrate(t.Context(), r.settled, schema.Apdex))
	for _, table := range []string{"measurements", "operations"} {
		require.NoError(t, r.plain.Exec(t.Context(), fmt.Sprintf("CREATE TABLE plain.%s AS apdex.%[1]s", table)))
		require.NoError(t, r.plain.Exec(t.Context(), fmt.Sprintf(
			"CREATE MATERIALIZED VIEW plain.insert_%s TO plain.%[1]s AS SELECT * EXCEPT '^_' FROM apdex.%[1]s_changes", table)))
	}

	dsn, err := url.Parse(r.engine.DSN("apdex"))
	require.NoError(t, err)
	r.relay = newFaultRelay(t, dsn.Host)
	dsn.Host = r.relay.Addr().String()
	r.env = harness.Env{Vars: map[string]string{"CLICKHOUSE_DSN": dsn.String(), "ORDERS_MSSQL_DSN": r.source.DSN()}}
	return r
}

// usePipeline runs an edited copy of the shipped orders.yaml.
func (r *faultRun) usePipeline(edit func(shipped string) string) {
	shipped, err := os.ReadFile(harness.Root("pipelines", "orders.yaml"))
	require.NoError(r.t, err)
	text := edit(string(shipped))
	r.file = harness.WriteFile(r.t, r.t.TempDir(), "orders.yaml", text)
	r.unbundledFile = harness.WriteFile(r.t, r.t.TempDir(), "orders.yaml", strings.Replace(text, "\noutput:", unbundled, 1))
}

// start has every third process carry a message for each row, so that faults strike both ways.
func (r *faultRun) start() {
	file := r.file
	if r.starts++; r.starts%3 == 0 {
		file = r.unbundledFile
	}
	r.process = r.env.Start(r.t, "-c", file)
}

func (r *faultRun) startTraffic() { r.stopTraffic = r.infobase.Run(60) }

func (r *faultRun) compare() error { return r.infobase.Compare(r.t.Context(), r.settled, "orders") }

// awaitEqual holds the traffic until ClickHouse has caught up with it.
func (r *faultRun) awaitEqual() {
	r.t.Helper()
	r.stopTraffic()
	r.process.Eventually(r.compare)
	r.comparisons++
	r.startTraffic()
}

func awaitFault(t *testing.T, struck <-chan struct{}) {
	t.Helper()
	select {
	case <-struck:
	case <-time.After(harness.Deadline):
		t.Fatal("the pipeline never came to the point of the fault")
	}
}

// choose returns the faults in the order in which they strike. The short run has the healing ones
// last, so that plain inserts are seen to fail without them.
func (r *faultRun) choose(kinds []fault) (chosen []fault) {
	wanted := regexp.MustCompile(*faultName)
	kinds = slices.DeleteFunc(kinds, func(f fault) bool { return !wanted.MatchString(f.name) || f.rare && *faultCount == 0 })
	if *faultCount > 0 {
		// These take a moment where the others take seconds, and each strikes at a random point of a write.
		brief := regexp.MustCompile("^(lost reply|connection to|SQL Server connection|SIGTERM|kill -9 of the pipeline in the stream)")
		kinds = append(kinds, slices.Repeat(slices.DeleteFunc(slices.Clone(kinds), func(f fault) bool { return !brief.MatchString(f.name) }), 9)...)
	}
	for len(kinds) > 0 && len(chosen) < max(*faultCount, 1) {
		r.random.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
		chosen = append(chosen, kinds...)
	}
	if *faultCount > 0 {
		return chosen[:min(len(chosen), *faultCount)]
	}
	rank := map[bool]int{true: 1}
	slices.SortStableFunc(chosen, func(a, b fault) int { return cmp.Compare(rank[a.heals], rank[b.heals]) })
	return chosen
}

func (r *faultRun) run(kinds []fault) {
	t, began := r.t, time.Now()
	comparePlain := func() error { return r.infobase.Compare(t.Context(), r.plain, "orders") }
	r.start()
	r.process.Eventually(r.compare)
	r.infobase.Step(100)
	r.process.Eventually(r.compare)
	if !r.resends {
		require.NoError(t, comparePlain(), "until something fails, plain sign inserts are right too")
	}

	r.startTraffic()
	defer func() { r.stopTraffic() }()
	chosen, counts := r.choose(kinds), map[string]int{}
	for i, f := range chosen {
		if f.heals {
			r.awaitEqual()
		}
		t.Logf("%5.1fs fault %d of %d: %s", time.Since(began).Seconds(), i+1, len(chosen), f.name)
		f.strike()
		counts[f.name]++
		// The nightly delete keeps the table small, so that the last fault is as quick as the first.
		if rows := r.infobase.Measurements(); len(rows) > 1500 {
			r.infobase.Delete(func(m workload.Measurement) bool { return m.StartedAt.UnixMilli()%2 == rows[0].StartedAt.UnixMilli()%2 })
		}
	}

	r.awaitEqual()
	r.stopTraffic()
	r.process.Eventually(r.compare)
	require.Zero(t, r.process.Term().Code)
	require.NoError(t, r.compare())
	require.NoError(t, r.settled.Exec(t.Context(), "OPTIMIZE TABLE measurements FINAL"))
	require.NoError(t, r.compare(), "after all merges")
	var rows, letters uint64
	require.NoError(t, r.settled.QueryRow(t.Context(), "SELECT count() FROM measurements FINAL").Scan(&rows))
	require.Len(t, r.infobase.WithHistory(), int(rows))
	require.NoError(t, r.settled.QueryRow(t.Context(), "SELECT count() FROM dead_letters WHERE reason NOT LIKE '%is below zero%'").Scan(&letters))
	require.Zero(t, letters)

	plain := comparePlain()
	if *faultName == "" {
		require.ErrorIs(t, plain, workload.ErrDiffers, "the run is too gentle if plain sign inserts survive it")
	}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("%4d  %s", counts[name], name)
	}
	t.Logf("seed %d: %d faults in %s, equal at %d comparisons and at the end (%d measurements)",
		*faultSeed, len(chosen), time.Since(began).Round(time.Second), r.comparisons, rows)
	t.Logf("with plain sign inserts: %s", strings.Split(fmt.Sprint(plain), ";")[0])
}

// The statements of one batch, as the relay knows them.
const (
	logStatement    = "INSERT INTO `measurements_changes`"
	settleStatement = "INSERT INTO `measurements` "
)

// atWrite runs do while one of the two steps of a batch is on its way to ClickHouse.
func (r *faultRun) atWrite(do func()) {
	awaitFault(r.t, r.relay.arm(relayTrap{statement: []string{logStatement, settleStatement}[r.random.IntN(2)], onRequest: do}))
}

// commonFaults are those of both routes.
func (r *faultRun) commonFaults() []fault {
	loseReply := func(statement string) func() {
		return func() { awaitFault(r.t, r.relay.arm(relayTrap{statement: statement, loseReply: true})) }
	}
	return append(r.diskFaults(), []fault{
		{name: "kill -9 of the pipeline in the stream", strike: func() {
			r.atWrite(r.process.Kill)
			r.start()
		}},
		{name: "kill -9 of ClickHouse in the stream", strike: func() {
			r.atWrite(nil)
			r.killEngine()
		}},
		{name: "1C replaces an old row, and cleans up", strike: r.cleanUp},
		{name: "lost reply to a settle", strike: loseReply(settleStatement)},
		{name: "lost reply to a write of the log", strike: loseReply(logStatement)},
		{name: "frozen process that wakes up late", strike: func() { r.freeze(func() {}) }},
		{name: "connection to ClickHouse cut while it settles", rare: true, strike: func() {
			awaitFault(r.t, r.relay.arm(relayTrap{statement: settleStatement, cut: true}))
		}},
		{name: "SIGTERM", rare: true, strike: func() {
			r.atWrite(nil)
			require.Zero(r.t, r.process.Term().Code)
			r.start()
		}},
	}...)
}

func (r *faultRun) killEngine() {
	r.engine.Kill(r.t)
	r.engine.Restart(r.t)
	// This gets rid of the test's own dead connections.
	for _, db := range []*clickhouse.DB{r.settled, r.plain} {
		harness.Eventually(r.t, func() error { return db.Ping(r.t.Context()) })
	}
}

// freeze stops the process with a batch in its hands. A second one takes over and stores newer
// changes of the same rows, and then the first wakes up and goes on.
func (r *faultRun) freeze(meanwhile func()) {
	frozen := r.process
	awaitFault(r.t, r.relay.arm(relayTrap{statement: logStatement, onRequest: frozen.Stop}))
	recent := time.Now().Add(-2 * time.Second)
	r.infobase.Delete(func(m workload.Measurement) bool { return m.RecordedAt.After(recent) && m.DurationMS%2 == 0 })
	meanwhile()
	r.start()
	r.awaitEqual()

	settled := r.relay.arm(relayTrap{statement: settleStatement})
	frozen.Cont()
	awaitFault(r.t, settled)
	r.awaitEqual()
	require.Zero(r.t, frozen.Term().Code)
}

func (r *faultRun) exec(statements ...string) {
	for _, statement := range statements {
		require.NoError(r.t, r.settled.Exec(r.t.Context(), statement), statement)
	}
}
