package doctor

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/source"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/collapse"
	"github.com/apdex-stream/apdex-stream/internal/store/schema"
)

// Grants returns what migrating, storing, verifying and enforcing retention take, each as it follows GRANT.
func Grants(database string, clustered bool) (grants []string) {
	for _, privilege := range []string{"SELECT", "INSERT", "ALTER", "CREATE TABLE", "CREATE VIEW", "DROP TABLE", "DROP VIEW"} {
		grants = append(grants, privilege+" ON "+clickhouse.Quote(database)+".*")
	}
	for _, engine := range []string{"MergeTree", "CollapsingMergeTree", "ReplacingMergeTree"} {
		grants = append(grants, "TABLE ENGINE ON "+engine)
		if clustered {
			grants = append(grants, "TABLE ENGINE ON Replicated"+engine)
		}
	}
	// Without it, a part that ClickHouse sets aside as damaged would go unnoticed.
	grants = append(grants, "SELECT ON system.detached_parts")
	if clustered {
		grants = append(grants, "CLUSTER ON *.*", "SELECT ON system.clusters", "SELECT ON system.replicas")
	}
	return grants
}

// ClickHouse checks the server. It returns the connection, for the caller to close, or nil.
func (r *Report) ClickHouse(ctx context.Context, config clickhouse.Config) *clickhouse.DB {
	var (
		version, user string
		readOnly      uint64
	)
	db, err := clickhouse.Open(ctx, config)
	if err == nil {
		err = db.QueryRow(ctx, "SELECT version(), currentUser(), toUInt64(getSetting('readonly'))").Scan(&version, &user, &readOnly)
	}
	if errors.Is(err, clickhouse.ErrSplit) {
		r.Add(source.Problem, "cluster", err.Error(), "see the lines on replicas in docs/runbook.md")
		return nil
	}
	if err != nil {
		r.Add(source.Problem, "connection", err.Error(), "check CLICKHOUSE_DSN, or clickhouse.dsn in config.yaml, and that the server runs")
		return db
	}
	r.Pass("connection", "%s, database %s", db.Address, db.Database)
	r.version(version)
	r.privileges(ctx, db, user, readOnly != 0)
	r.store(ctx, db, config)
	return db
}

func (r *Report) version(version string) {
	var year, month int
	if _, err := fmt.Sscanf(version, "%d.%d", &year, &month); err != nil || year < 25 || year == 25 && month < 8 {
		r.Add(source.Problem, "version", "ClickHouse "+version+" is too old", "upgrade it to 25.8 or later")
		return
	}
	r.Pass("version", "%s", version)
}

func (r *Report) privileges(ctx context.Context, db *clickhouse.DB, user string, readOnly bool) {
	if readOnly {
		r.Add(source.Problem, "rights", "the user "+user+" is read-only", "give it a settings profile with readonly = 0")
		return
	}
	var missing []string
	for _, grant := range Grants(db.Database, db.Cluster != "") {
		// A check that fails, as it does on a server too old for it, is no proof of the right.
		var granted uint8
		if err := db.QueryRow(ctx, "CHECK GRANT "+grant).Scan(&granted); err != nil || granted == 0 {
			missing = append(missing, fmt.Sprintf("GRANT %s TO %s;", grant, clickhouse.Quote(user)))
		}
	}
	if len(missing) > 0 {
		r.Add(source.Problem, "rights", fmt.Sprintf("the user %s lacks %d of the rights that the product needs", user, len(missing)), strings.Join(missing, "\n"))
		return
	}
	r.Pass("rights", "the user %s may write and migrate", user)
}

// Output is what a pipeline asks of ClickHouse.
type Output struct {
	// Names are those under which its dead letters are kept.
	Names      []string
	Migrations schema.Set
	Tables     []string
}

// Schema checks the tables that a pipeline writes.
func (r *Report) Schema(ctx context.Context, db *clickhouse.DB, out Output) {
	pending, err := schema.Pending(ctx, db, out.Migrations)
	switch {
	case errors.Is(err, schema.ErrNewer):
		r.Add(source.Problem, "schema", err.Error(), "install the release that migrated them, or a later one")
	case err != nil:
		r.Add(source.Problem, "schema", err.Error(), "check the user's rights, and that no other program uses this database")
	case len(pending) > 0 && out.Migrations != schema.Core:
		r.Pass("schema", "the pipeline will apply %d migrations when it starts", len(pending))
	default:
		r.tables(ctx, db, out)
	}
	var letters uint64
	if db.QueryRow(ctx, "SELECT uniqExact(id) FROM dead_letters WHERE has(?, pipeline)", out.Names).Scan(&letters) == nil && letters > 0 {
		r.Add(source.Warning, "dead-letters", fmt.Sprintf("%d events could not be stored, and are missing from the figures", letters),
			"`apdex-stream dead-letters list` shows why; after a fix, `apdex-stream dead-letters replay` stores them")
	}
}

// Targets finds the names in a domain's settings that match nothing in 1C, and so have no effect.
// It has nothing to say until the pipeline has run.
func (r *Report) Targets(ctx context.Context, db *clickhouse.DB, domain string) {
	unknown, _ := apdex.UnknownTargets(ctx, db, domain) // Schema has reported what is wrong with the tables
	for _, name := range unknown {
		r.Add(source.Warning, "targets", "it has no effect: in 1C "+name.Error(), "in profiles.use give a profile's name, and in targets an operation's Имя or its UUID")
	}
}

func (r *Report) tables(ctx context.Context, db *clickhouse.DB, out Output) {
	fix := "as above, or name another table in the pipeline file"
	if out.Migrations != schema.Core {
		fix = "restore the table from a backup; or name a new database in CLICKHOUSE_DSN, which the pipeline fills from the source"
	}
	before := len(r.Findings)
	for _, table := range out.Tables {
		if err := collapse.Check(ctx, db, table); err != nil {
			r.Add(source.Problem, "schema", err.Error(), fix)
		}
	}
	if len(r.Findings) == before {
		r.Pass("schema", "up to date: %s", strings.Join(out.Tables, ", "))
	}
}
