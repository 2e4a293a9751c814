package clickhouse

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ErrBalanced means that one address leads to several servers.
var ErrBalanced = errors.New("the address leads to more than one ClickHouse server, as a load balancer does")

// Members returns how many shards and servers the cluster has. Its name may be a macro, as in {cluster}.
func (db *DB) Members(ctx context.Context) (shards, servers uint64, err error) {
	name := Literal(db.Cluster)
	if macro, isMacro := strings.CutPrefix(db.Cluster, "{"); isMacro {
		name = "getMacro(" + Literal(strings.TrimSuffix(macro, "}")) + ")"
	}
	err = db.QueryRow(ctx, "SELECT uniqExact(shard_num), count() FROM system.clusters WHERE cluster = "+name).Scan(&shards, &servers)
	return shards, servers, err
}

// CheckBeforeDDL refuses to create tables ON CLUSTER unless all replicas have the same ones. A new table's
// path in Keeper holds a new UUID, so a replica that lacked a table would get one that the others never see.
func (db *DB) CheckBeforeDDL(ctx context.Context) error {
	if db.Cluster == "" {
		return nil
	}
	replicas := db.config.Replicas(ctx)
	for _, r := range replicas {
		if r.Err != nil {
			return fmt.Errorf("all replicas must be up while tables are made or changed: %w", r.Err)
		}
	}
	if slices.ContainsFunc(replicas, Replica.Migrated) {
		if i := slices.IndexFunc(replicas, func(r Replica) bool { return !r.Migrated() }); i >= 0 {
			return fmt.Errorf("the replica %s lacks the tables that another has: run `apdex-stream add-replica`", replicas[i].Address)
		}
		return CheckPaths(replicas)
	}
	switch _, servers, err := db.Members(ctx); {
	case err != nil:
		return fmt.Errorf("look up the cluster %s: %w", db.Cluster, err)
	case servers > uint64(len(replicas)):
		return fmt.Errorf("the cluster %s has %d servers, and the address lists %d, with no tables; the others may have them, "+
			"so list all of them in CLICKHOUSE_DSN", db.Cluster, servers, len(replicas))
	}
	return nil
}

// CheckOneServer returns ErrBalanced unless new connections to db's address all reach db's server.
func (db *DB) CheckOneServer(ctx context.Context) error {
	// A balancer that picks at random gets past eight tries once in 256, and a writer asks again when it sees a change.
	const tries, fix = 8, "writers take turns by a lock that each server keeps for itself: list the replicas themselves in CLICKHOUSE_DSN"
	if db.lease != nil {
		return nil
	}
	identify := func(db *DB) (identity string, cloud bool, err error) {
		err = db.QueryRow(ctx, `SELECT concat(hostName(), toString(serverUUID()), toString(any(uuid))),
			toBool(ifNull((SELECT count() FROM system.settings WHERE name = 'cloud_mode' AND value = '1'), 0))
			FROM system.databases WHERE name = currentDatabase()`).Scan(&identity, &cloud)
		return identity, cloud, err
	}
	first, cloud, err := identify(db)
	if err != nil {
		return err
	}
	if cloud {
		return fmt.Errorf("%s: %w, and ClickHouse Cloud offers no other; use a server of your own", db.Address, ErrBalanced)
	}
	a, err := parseDSN(db.config.DSN)
	if err != nil {
		return err
	}
	a.foreign = true
	for range tries {
		other, err := open(ctx, a, Config{DSN: db.config.DSN, only: db.Address})
		identity := ""
		if err == nil {
			identity, _, err = identify(other)
			_ = other.Close() // nothing was written
		}
		if err != nil && Code(err) != CodeUnknownDatabase {
			return err
		}
		if identity != first {
			return fmt.Errorf("%s: %w; %s", db.Address, ErrBalanced, fix)
		}
	}
	return nil
}
