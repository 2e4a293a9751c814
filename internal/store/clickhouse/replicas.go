package clickhouse

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// ErrSplit means that the listed servers hold tables of one name that do not replicate to each other.
var ErrSplit = errors.New("the replicas have split")

const (
	// answerTimeout is how long one of several servers may take before it counts as down.
	answerTimeout = 10 * time.Second
	// maxDelay is the lag at which ClickHouse itself stops reading from a replica.
	maxDelay = 5 * time.Minute
)

// IdentitySQL is an expression that tells a server from the other replicas. The embedded server has no
// lasting serverUUID, and a table made ON CLUSTER has one UUID everywhere.
const IdentitySQL = `toString(assumeNotNull((
	SELECT if(startsWith(engine, 'Replicated'), serverUUID(), uuid)
	FROM system.tables WHERE database = currentDatabase() AND name = 'writer_replicas')))`

// ReplicaState is how a server stands with the database's replicated tables.
type ReplicaState struct {
	// Paths holds each table's path in Keeper.
	Paths    map[string]string
	ReadOnly bool
	Delay    time.Duration
	// Alone is set when the cluster has other replicas, and Keeper knows no other for some table.
	Alone bool
}

// Trouble says why the server may lack rows that another has, or nothing.
func (s ReplicaState) Trouble() string {
	switch {
	case s.ReadOnly:
		return "is read-only"
	case s.Alone:
		return "shares some tables with no other replica"
	case s.Delay > maxDelay:
		return "is " + s.Delay.String() + " behind"
	}
	return ""
}

// ReplicaState returns the zero state when no cluster is set.
func (db *DB) ReplicaState(ctx context.Context) (s ReplicaState, _ error) {
	if db.Cluster == "" {
		return s, nil
	}
	var (
		delay uint64
		alone bool
	)
	// total_replicas is read from Keeper, which a read-only replica may not have.
	const state = `SELECT CAST((groupArray(table), groupArray(zookeeper_path)), 'Map(String, String)'), toBool(max(is_readonly)),
		toUInt64(max(absolute_delay)) FROM system.replicas WHERE database = currentDatabase()`
	const unshared = "SELECT toBool(countIf(total_replicas = 1)) FROM system.replicas WHERE database = currentDatabase()"
	err := db.QueryRow(ctx, state).Scan(&s.Paths, &s.ReadOnly, &delay)
	if err == nil && !s.ReadOnly && len(db.config.Servers()) > 1 {
		err = db.QueryRow(ctx, unshared).Scan(&alone)
	}
	if err != nil && Code(err) != CodeAccessDenied { // a user who only reads need not have the right
		return s, fmt.Errorf("read system.replicas: %w", err)
	}
	s.Delay, s.Alone = time.Duration(delay)*time.Second, alone
	return s, nil
}

// Replica is one listed server, as it was found.
type Replica struct {
	Config  Config
	Address string
	// Err is why it did not answer. One that has no such database answers, and has no Tables.
	Err    error
	Tables []string
	ReplicaState

	db *DB
	// claimed is the identity in the newest claim that it knows of.
	identity, claimed string
	claimedAt         time.Time
}

// Migrated reports whether the server has the product's tables.
func (r Replica) Migrated() bool { return slices.Contains(r.Tables, "schema_migrations") }

// Replicas asks every listed server about the database, and changes nothing.
func (c Config) Replicas(ctx context.Context) []Replica {
	replicas := c.survey(ctx)
	closeAllBut(replicas, -1)
	return replicas
}

func (c Config) survey(ctx context.Context) []Replica {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	servers := c.Servers()
	replicas := make([]Replica, len(servers))
	var asking sync.WaitGroup
	for i, server := range servers {
		replicas[i] = Replica{Config: server, Address: server.only}
		asking.Go(func() { replicas[i].Err = replicas[i].ask(ctx) })
	}
	asking.Wait()
	return replicas
}

func (r *Replica) ask(ctx context.Context) error {
	a, err := parseDSN(r.Config.DSN)
	if err != nil {
		return err
	}
	a.foreign = true
	r.db, err = open(ctx, a, r.Config)
	if Code(err) == CodeUnknownDatabase {
		return nil
	} else if err != nil {
		return err
	}
	if err := r.db.QueryRow(ctx, "SELECT groupArray(name) FROM system.tables WHERE database = currentDatabase()").Scan(&r.Tables); err != nil {
		return err
	}
	r.ReplicaState, err = r.db.ReplicaState(ctx)
	if err != nil || !slices.Contains(r.Tables, "writer_replicas") {
		return err
	}
	claims := "SELECT " + IdentitySQL + ", argMax(server, (claimed_at, server)), max(claimed_at) FROM writer_replicas"
	if r.Config.domain != nil {
		claims += " WHERE domain = " + Literal(*r.Config.domain)
	}
	return r.db.QueryRow(ctx, claims).Scan(&r.identity, &r.claimed, &r.claimedAt)
}

func closeAllBut(replicas []Replica, kept int) {
	for i, r := range replicas {
		if r.db != nil && i != kept {
			_ = r.db.Close() // nothing was written
		}
	}
}

// openReplica asks all the servers, since one that has just come back has not heard of the last move.
func openReplica(ctx context.Context, config Config) (*DB, error) {
	replicas := config.survey(ctx)
	chosen, err := choose(replicas, config)
	closeAllBut(replicas, chosen)
	if err != nil {
		return nil, err
	}
	r := replicas[chosen]
	if r.db == nil {
		return Open(ctx, r.Config)
	}
	return r.db, nil
}

// choose prefers a server that has the tables, then one that is in good order, then the one that the
// writers have claimed, then the first. A domain's own connections stay with its claim even when that
// server is in trouble: it may hold writes that no other has.
func choose(replicas []Replica, config Config) (int, error) {
	if err := CheckPaths(replicas); err != nil {
		return -1, err
	}
	newest := slices.MaxFunc(replicas, func(a, b Replica) int { return a.claimedAt.Compare(b.claimedAt) })
	var failures []error
	chosen, best := -1, -1
	for i, r := range replicas {
		if r.Err != nil {
			failures = append(failures, r.Err)
			continue
		}
		claimed := r.claimed != "" && r.identity == newest.claimed
		rank := 0
		for _, merit := range []bool{r.Migrated(), claimed && config.domain != nil, r.Trouble() == "", claimed, r.claimed != ""} {
			if rank *= 2; merit {
				rank++
			}
		}
		if rank > best {
			chosen, best = i, rank
		}
	}
	switch {
	case chosen < 0:
		return -1, errors.Join(failures...)
	case len(failures) > 0 && config.Cluster != "" && !replicas[chosen].Migrated():
		return -1, fmt.Errorf("no replica that answers has the tables: %w", errors.Join(failures...))
	}
	return chosen, nil
}

// CheckPaths returns ErrSplit if two servers keep a table under different paths in Keeper.
func CheckPaths(replicas []Replica) error {
	for i, a := range replicas {
		for _, b := range replicas[:i] {
			for _, table := range a.Tables {
				if a.Paths[table] != "" && b.Paths[table] != "" && a.Paths[table] != b.Paths[table] {
					return fmt.Errorf("%w: %s keeps %s at %s in Keeper, and %s at %s; drop the database on the server that was added last, "+
						"with no ON CLUSTER, and run `apdex-stream add-replica`", ErrSplit, b.Address, table, b.Paths[table], a.Address, a.Paths[table])
				}
			}
		}
	}
	return nil
}
