package doctor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/source"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/health"
)

// store checks that what is stored can be trusted.
func (r *Report) store(ctx context.Context, db *clickhouse.DB, config clickhouse.Config) {
	if err := db.CheckOneServer(ctx); errors.Is(err, clickhouse.ErrBalanced) {
		r.Add(source.Problem, "cluster", err.Error(), "see docs/cluster.md")
	}
	if db.Cluster != "" {
		r.cluster(ctx, db, config.Replicas(ctx))
	}
	reminders, err := health.Reminders(ctx, db)
	if err != nil {
		r.Add(source.Skipped, "edits", clickhouse.Explain(err).Error(), "")
	}
	for _, reminder := range reminders {
		r.Add(source.Warning, "edits", reminder.Domain+": "+reminder.Text, "")
	}
	doubts, err := apdex.ActiveDoubts(ctx, db)
	if err != nil {
		r.Add(source.Problem, "doubt", clickhouse.Explain(err).Error(), "correct that, and run doctor again")
	}
	for _, d := range doubts {
		r.Add(source.Problem, "doubt", d.Domain+" is in doubt: "+d.Cause, d.Fix)
	}
}

func (r *Report) cluster(ctx context.Context, db *clickhouse.DB, replicas []clickhouse.Replica) {
	before := len(r.Findings)
	switch shards, servers, err := db.Members(ctx); {
	case clickhouse.Code(err) == clickhouse.CodeAccessDenied:
		r.Add(source.Skipped, "cluster", err.Error(), "")
	case err != nil || servers == 0:
		r.Add(source.Problem, "cluster", "the server knows no cluster "+db.Cluster, "set clickhouse.cluster to a name in system.clusters, or remove it for a single server")
	case shards > 1:
		r.Add(source.Problem, "cluster", fmt.Sprintf("%s has %d shards", db.Cluster, shards), "name a cluster of one shard")
	case servers > uint64(len(replicas)):
		r.Add(source.Warning, "cluster", fmt.Sprintf("%s has %d servers, and the address lists %d", db.Cluster, servers, len(replicas)), "list all of them in CLICKHOUSE_DSN")
	}
	var replicated []string
	for _, replica := range replicas {
		replicated = slices.AppendSeq(replicated, maps.Keys(replica.Paths))
	}
	slices.Sort(replicated)
	replicated = slices.Compact(replicated)
	for _, replica := range replicas {
		lacking := slices.DeleteFunc(slices.Clone(replicated), func(table string) bool { return replica.Paths[table] != "" })
		switch {
		case replica.Err != nil:
			r.Add(source.Problem, "replica", replica.Err.Error(), "start it, or replace it as docs/runbook.md says")
		case replica.Migrated() && replica.Paths["schema_migrations"] == "":
			r.Add(source.Problem, "replica", "the tables on "+replica.Address+" are not replicated", "move them with `apdex-stream backup`, and `restore` into an empty database of the cluster")
		case len(lacking) > 0:
			r.Add(source.Problem, "replica", replica.Address+" lacks "+strings.Join(lacking, ", "), "run `apdex-stream add-replica`")
		case replica.Trouble() != "":
			r.Add(source.Problem, "replica", replica.Address+" "+replica.Trouble(), "check its connection to Keeper and to the other replicas; system.replicas gives the cause")
		}
	}
	if len(r.Findings) == before {
		r.Pass("cluster", "%d replicas answer and share their tables", len(replicas))
	}
}
