package doubt

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/schema"
)

// When ClickHouse finds a damaged part at its start, it sets the part aside and serves the table
// without it. Nobody can tell whose rows were in it. So the part is a doubt of every domain, until each
// has been healed: lost_parts has a row for each part and domain.

// Damage is the kind of the doubt that a lost part leaves.
const Damage = "damage"

// LostPart is a part that a domain may have had rows in.
type LostPart struct {
	Domain    string `ch:"domain"`
	Table     string `ch:"table"`
	Name      string `ch:"part"`
	Partition string `ch:"partition"`
	Healed    uint8  `ch:"healed"`
}

// A replica fetches a damaged part again by itself, but not one that was detached by hand.
const detachedSQL = `SELECT '' AS domain, table, concat(name, ' ', toString(modification_time, 'UTC')) AS part,
	ifNull(partition_id, '') AS partition, toUInt8(0) AS healed
FROM system.detached_parts
WHERE database = currentDatabase() AND (reason = '' OR startsWith(reason, 'broken') AND table NOT IN (
	SELECT name FROM system.tables WHERE database = currentDatabase() AND startsWith(engine, 'Replicated')))`

// renewed are the tables whose rows are soon written again, or that no figure depends on.
var renewed = []string{"pipeline_health", "verifications", "schema_migrations", "writer_replicas", "kafka_offsets", "lost_parts", "export_files", "measurement_totals"}

// LostParts returns the parts that lost_parts records, and those that have been detached since.
func LostParts(ctx context.Context, db *clickhouse.DB) (recorded, fresh []LostPart, _ error) {
	err := db.Select(ctx, &recorded, "SELECT domain, table, part, partition, healed FROM lost_parts FINAL")
	if err != nil && clickhouse.Code(err) != clickhouse.CodeUnknownTable {
		return nil, nil, fmt.Errorf("read lost_parts: %w", err)
	}
	var detached []LostPart
	// doctor asks for the right to look.
	if err := db.Select(ctx, &detached, detachedSQL); err != nil && clickhouse.Code(err) != clickhouse.CodeAccessDenied {
		return nil, nil, fmt.Errorf("read system.detached_parts: %w", err)
	}
	known := map[[2]string]bool{}
	for _, part := range recorded {
		known[[2]string{part.Table, part.Name}] = true
	}
	detached = slices.DeleteFunc(detached, func(p LostPart) bool { return known[[2]string{p.Table, p.Name}] || slices.Contains(renewed, p.Table) })
	if len(detached) == 0 {
		return recorded, nil, nil
	}
	domains, userTables, err := owners(ctx, db)
	for _, part := range detached {
		for _, domain := range ownersOf(part.Table, domains, userTables) {
			part.Domain = domain
			fresh = append(fresh, part)
		}
	}
	return recorded, fresh, err
}

// Settled returns the name of the table that a log or a table of versions stands beside, or else table.
func Settled(table string) string {
	return strings.TrimSuffix(strings.TrimSuffix(table, "_changes"), "_versions")
}

func ownersOf(table string, domains, userTables []string) []string {
	for _, name := range []string{table, Settled(table)} {
		if slices.Contains(userTables, name) {
			return []string{name}
		}
	}
	switch {
	case slices.Contains(schema.Objects(schema.Core), table):
		return slices.Concat(domains, userTables)
	case slices.Contains(schema.Objects(schema.Apdex), Settled(table)):
		return domains
	}
	return nil
}

// owners returns the domains, and the users' own tables that pipelines write.
func owners(ctx context.Context, db *clickhouse.DB) (domains, userTables []string, _ error) {
	var tables []string
	if err := db.QueryRow(ctx, "SELECT groupArray(name) FROM system.tables WHERE database = currentDatabase()").Scan(&tables); err != nil {
		return nil, nil, err
	}
	for _, table := range tables {
		if slices.Contains(tables, table+"_changes") && !slices.Contains(schema.Objects(schema.Apdex), table) {
			userTables = append(userTables, table)
		}
		// Any one of these may be what was lost.
		if slices.Contains([]string{"domain_settings", "writer_replicas", "pipeline_health"}, table) {
			var names []string
			if err := db.QueryRow(ctx, "SELECT groupUniqArrayIf(domain, domain != '') FROM "+table).Scan(&names); err != nil {
				return nil, nil, fmt.Errorf("read %s: %w", table, err)
			}
			domains = append(domains, names...)
		}
	}
	slices.Sort(domains)
	return slices.Compact(domains), userTables, nil
}

// NoticeLostParts records the parts that have been detached, so that their doubt outlives their
// files. It returns all that lost_parts then holds.
func NoticeLostParts(ctx context.Context, db *clickhouse.DB) ([]LostPart, error) {
	recorded, fresh, err := LostParts(ctx, db)
	if err != nil {
		return nil, err
	}
	return append(recorded, fresh...), record(ctx, db, fresh, 0)
}

// MarkHealed ends the doubt of lost parts. What is still wrong must have been raised before.
func MarkHealed(ctx context.Context, db *clickhouse.DB, parts []LostPart) error {
	return record(ctx, db, parts, 1)
}

func record(ctx context.Context, db *clickhouse.DB, parts []LostPart, healed uint8) error {
	return clickhouse.Insert(ctx, db, "lost_parts", parts, func(p LostPart) []any { return []any{p.Domain, p.Table, p.Name, p.Partition, healed} })
}

// TablesOf names the tables that have lost the parts.
func TablesOf(parts []LostPart) (tables []string) {
	for _, part := range parts {
		tables = append(tables, part.Table)
	}
	slices.Sort(tables)
	return slices.Compact(tables)
}

func ofLostParts(ctx context.Context, db *clickhouse.DB) (doubts []Doubt, _ error) {
	recorded, fresh, err := LostParts(ctx, db)
	open := map[string][]LostPart{}
	for _, part := range slices.Concat(recorded, fresh) {
		if part.Healed == 0 {
			open[part.Domain] = append(open[part.Domain], part)
		}
	}
	for domain, parts := range open {
		doubts = append(doubts, Doubt{
			Domain: domain, Kind: Damage,
			Cause: "ClickHouse has set aside damaged or detached parts of " + strings.Join(TablesOf(parts), ", "),
			Fix:   "a running pipeline heals that by itself; otherwise run `apdex-stream mend`",
		})
	}
	return doubts, err
}
