package collapse

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/schema"
)

// LogRetention is the least time that a log keeps a change after it arrived: the TTL of 15 days
// counts from the start of that day.
const LogRetention = 14 * 24 * time.Hour

func (c columnDefinition) sql() string {
	text := clickhouse.Quote(c.Name) + " " + c.Declared
	if c.Default != "" {
		text += " DEFAULT " + c.Default
	}
	return text + " " + c.Codec
}

// prepareLog makes the log able to hold the table's rows. A column that the table has lost stays.
func (t *Table) prepareLog(ctx context.Context) error {
	log, err := describe(ctx, t.db, t.LogName)
	if err != nil {
		return err
	}
	if len(log.columns) == 0 {
		return t.create(ctx, "create_log", anyColumn)
	}
	if log.sortingKey != t.Key()+", _version" {
		return fmt.Errorf("%w %s: its key is (%s), and its log is ordered by (%s); drop %s to have it made anew",
			ErrUnsuitable, t.Name, t.Key(), log.sortingKey, t.LogName)
	}
	var changes []string
	for _, c := range t.columns {
		i := slices.IndexFunc(log.columns, func(logged columnDefinition) bool { return logged.Name == c.Name })
		switch {
		case i < 0:
			changes = append(changes, "ADD COLUMN IF NOT EXISTS "+c.sql())
		case log.columns[i].Declared != c.Declared || c.Default != "" && !c.InKey && log.columns[i].Default != c.Default:
			changes = append(changes, "MODIFY COLUMN "+c.sql())
		}
	}
	if len(changes) == 0 {
		return nil
	}
	// Replication carries the change to the other replicas, so it needs none of them to be up.
	return t.db.Exec(ctx, "ALTER TABLE "+clickhouse.Quote(t.LogName)+" "+strings.Join(changes, ", "))
}

// create makes a table that stands beside this one, from some of its columns and further definitions.
func (t *Table) create(ctx context.Context, statement string, wanted func(column) bool, more ...string) error {
	if strings.HasPrefix(t.definition.engine, "Replicated") && t.db.Cluster == "" {
		return fmt.Errorf("%w %s: it is replicated, so its log must be too; set clickhouse.cluster in config.yaml", ErrUnsuitable, t.Name)
	}
	var definitions []string
	for _, c := range t.columns {
		if c.InKey { // A row always sets it, and its DEFAULT may name a column that is not wanted.
			c.Default = ""
		}
		if wanted(c) {
			definitions = append(definitions, c.sql())
		}
	}
	values := vars{"definitions": strings.Join(append(definitions, more...), ",\n")}
	for _, name := range []string{"on_cluster", "replicated", "durable"} {
		values[name] = schema.Expand(t.db, "{"+name+"}")
	}
	return t.db.Exec(ctx, t.render(statement, values))
}

// Durable reports whether the table itself puts an insert on disk before the server replies.
func (t *Table) Durable() bool {
	return strings.Contains(t.definition.engine, "fsync_after_insert = 1")
}

// CreateScratch creates a plain table with the log's columns, on this server only, for Fill.
// The caller drops it.
func (t *Table) CreateScratch(ctx context.Context, name string) error {
	return t.db.Exec(ctx, t.render("create_scratch", vars{"scratch": clickhouse.Quote(name)}))
}

// LastCommit returns the highest commit among a domain's logged changes of an epoch, or zero.
func (t *Table) LastCommit(ctx context.Context, domain string, epoch uint16) (change.LSN, error) {
	var version string
	err := t.db.QueryRow(ctx, fmt.Sprintf("SELECT max(_version) FROM %s WHERE startsWith(_version, '%04x') AND substring(_version, 25, 1) = '.' AND %s",
		clickhouse.Quote(t.LogName), epoch, t.InDomain(domain))).Scan(&version)
	_, commit, _ := change.Version(version).Commit() // zero for none
	return commit, err
}
