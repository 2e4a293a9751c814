package doctor_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/app/doctor"
	"github.com/apdex-stream/apdex-stream/internal/source"
	"github.com/apdex-stream/apdex-stream/internal/store/schema"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
)

func inStore(statements ...string) func(*site) {
	return func(s *site) {
		db := chtest.Connect(s.t, s.store.DSN)
		for _, statement := range statements {
			require.NoError(s.t, db.Exec(s.t.Context(), statement))
		}
	}
}

func migrate(set schema.Set) func(*site) {
	return func(s *site) {
		require.NoError(s.t, schema.Migrate(s.t.Context(), chtest.Connect(s.t, s.store.DSN), set))
	}
}

func asUser(grants ...string) func(*site) {
	return func(s *site) { s.store.DSN = chtest.Limited(s.t, grants...) }
}

func TestFindingsInClickHouse(t *testing.T) {
	ownTable := edit("migrations: apdex", "table: own")
	misspelt := then(migrate(schema.Apdex), inStore(
		"INSERT INTO profiles_history (domain, name) VALUES ('orders', 'Основной')",
		"INSERT INTO operations_history (domain, name) VALUES ('orders', 'Заказ')",
		"INSERT INTO domain_settings (domain, profile, override_operation) VALUES ('orders', 'Склад', ['Зоказ', 'Заказ'])"))
	provokeAll(t, onFile, []provocation{
		{problem, "connection", "check the user and password", then(asUser("SELECT ON apdex.*"), func(s *site) {
			s.store.DSN = strings.Replace(s.store.DSN, chtest.LimitedPassword, password, 1)
		})},
		{problem, "rights", "lacks 1 of the rights that the product needs\nGRANT TABLE ENGINE ON ReplacingMergeTree TO", asUser("ALL ON apdex.*", "SELECT ON system.detached_parts", "TABLE ENGINE ON MergeTree", "TABLE ENGINE ON CollapsingMergeTree")},
		{problem, "rights", "is read-only", then(inStore(), func(s *site) { s.store.DSN += "?readonly=2" })},
		{problem, "cluster", "no cluster main", then(inStore(), func(s *site) { s.store.Cluster = "main" })},
		{problem, "rights", "GRANT SELECT ON system.clusters", then(asUser(doctor.Grants("apdex", false)...), func(s *site) { s.store.Cluster = "main" })},
		{warning, "targets", `no profile "Склад"`, misspelt},
		{warning, "targets", `no key operation "Зоказ"`, misspelt},
		{source.OK, "schema", "will apply", func(*site) {}},
		{source.OK, "schema", "up to date: measurements, operations", migrate(schema.Apdex)},
		{problem, "schema", "operations: it does not exist", then(migrate(schema.Apdex), inStore("DROP TABLE operations"))},
		{problem, "schema", "newer release", then(migrate(schema.Core), inStore("INSERT INTO schema_migrations VALUES ('apdex', 999, 'later', now())"))},
		{problem, "schema", "no other program", inStore("CREATE TABLE schema_migrations (id Int64) ENGINE = Memory")},
		{problem, "schema", "own: it does not exist", ownTable},
		{problem, "schema", "engine must be CollapsingMergeTree", then(ownTable, inStore("CREATE TABLE own (id Int64) ENGINE = MergeTree ORDER BY id"))},
		{warning, "dead-letters", "2 events", then(migrate(schema.Core),
			inStore("INSERT INTO dead_letters (pipeline, id) VALUES ('orders', 'a'), ('orders', 'b'), ('payments', 'c')"))},
	})
}

func TestDoctorCreatesNoTable(t *testing.T) {
	t.Parallel()
	s := onSQLServer(t)
	requireHealthy(t, s.check())
	var tables uint64
	require.NoError(t, chtest.Connect(t, s.store.DSN).QueryRow(t.Context(), "SELECT count() FROM system.tables WHERE database = currentDatabase()").Scan(&tables))
	require.Zero(t, tables)
}
