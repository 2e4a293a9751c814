// Package replica keeps all writers of a domain on one ClickHouse server, and remembers what must
// be mended after they move.
//
// The lock that settling takes is per server, and replication is asynchronous. So writers follow
// the domain's newest claim for as long as its server answers. One that moves makes a new claim,
// which stays open until every key logged around the move has been settled again on a replica
// that has caught up. Claims are rows, so a crash forgets nothing.
package replica

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

var (
	//go:embed status.sql
	statusSQL string
	//go:embed claim.sql
	claimSQL string
	//go:embed mended.sql
	mendedSQL string
	//go:embed missing.sql
	missingSQL string
)

// Status is what one server knows of a domain's claims.
type Status struct {
	// Server identifies the server that was asked, and Claimed that of the newest claim, if any.
	Server, Claimed string
	// ClaimedAt and Now are by the servers' clocks.
	ClaimedAt, Now time.Time
	// Open says that the keys logged since MendFrom are still to be mended.
	Open     bool
	MendFrom time.Time
}

// Read returns a domain's status.
func Read(ctx context.Context, db *clickhouse.DB, domain string) (s Status, err error) {
	err = db.QueryRow(ctx, strings.Replace(statusSQL, "{identity}", clickhouse.IdentitySQL, 1), domain).Scan(&s.Server, &s.Claimed, &s.ClaimedAt, &s.Now, &s.Open, &s.MendFrom)
	if clickhouse.Code(err) == clickhouse.CodeUnknownTable {
		return Status{}, nil
	}
	return s, err
}

// Open connects a writer to the server that its domain's writers use, or else to the best that answers.
func Open(ctx context.Context, config clickhouse.Config, domain string) (*clickhouse.DB, error) {
	db, err := clickhouse.Open(ctx, config.For(domain))
	if err != nil {
		return nil, err
	}
	if err := db.CheckOneServer(ctx); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// Unknown stands for the previous server after an insert whose fate the server did not know. Its part
// can be read now, and may vanish minutes later, so it is mended as a move is.
const Unknown = "unknown"

// Claim makes db the domain's server, and returns its identity. The previous server is the one
// that this process last wrote to, or empty. After a move, the keys to mend begin a margin before
// the last change that reached the given logs.
func Claim(ctx context.Context, db *clickhouse.DB, domain, previous string, logs []string, margin time.Duration) (string, error) {
	s, err := Read(ctx, db, domain)
	if err != nil {
		return "", fmt.Errorf("read writer_replicas: %w", err)
	}
	unsure, err := Unsure(ctx, db)
	if err != nil {
		return "", err
	}
	moved := s.Claimed != "" && (s.Claimed != s.Server || unsure) || previous != "" && previous != s.Server
	if !moved && s.Claimed != "" {
		return s.Server, nil
	}
	from, mended := s.Now, 1
	if moved {
		if from, err = lastComplete(ctx, db, logs); err != nil {
			return "", err
		}
		from, mended = from.Add(-margin), 0
	}
	at := max(s.Now.UnixMicro(), s.ClaimedAt.UnixMicro()+1)
	if err := db.Exec(ctx, claimSQL, domain, at, s.Server, max(0, from.Unix()), mended); err != nil {
		return "", fmt.Errorf("claim %s: %w", db.Address, err)
	}
	return s.Server, nil
}

// lastComplete returns the time up to which this replica seems to have everything.
func lastComplete(ctx context.Context, db *clickhouse.DB, logs []string) (last time.Time, _ error) {
	for _, log := range logs {
		var newest time.Time
		if err := db.QueryRow(ctx, "SELECT max(_arrived_at) FROM "+clickhouse.Quote(log)).Scan(&newest); err != nil {
			return last, fmt.Errorf("read %s: %w", log, err)
		}
		if newest.After(last) {
			last = newest
		}
	}
	missing, err := Missing(ctx, db)
	if missing != nil && missing.Before(last) {
		last = *missing
	}
	return last, err
}

// Missing returns when the oldest insert that this replica still waits for was made, or nil.
func Missing(ctx context.Context, db *clickhouse.DB) (oldest *time.Time, _ error) {
	if db.Cluster == "" {
		return nil, nil
	}
	if err := db.QueryRow(ctx, missingSQL).Scan(&oldest); err != nil {
		return nil, fmt.Errorf("read system.replicas: %w", err)
	}
	return oldest, nil
}

// ErrBehind means that a delete would wait for parts that only an absent replica has.
var ErrBehind = errors.New("the replica still lacks inserts made on another; bring that one back, or remove it with SYSTEM DROP REPLICA")

// CheckCanDelete returns ErrBehind if the replica has long been waiting for a part.
func CheckCanDelete(ctx context.Context, db *clickhouse.DB) error {
	oldest, err := Missing(ctx, db)
	if oldest != nil && time.Since(*oldest) > time.Minute {
		return ErrBehind
	}
	return err
}

// Unsure reports whether the replica has parts that it may yet find unknown to Keeper, and drop.
func Unsure(ctx context.Context, db *clickhouse.DB) (unsure bool, _ error) {
	if db.Cluster == "" {
		return false, nil
	}
	const query = "SELECT toBool(countIf(parts_to_check > 0)) FROM system.replicas WHERE database = currentDatabase()"
	if err := db.QueryRow(ctx, query).Scan(&unsure); err != nil {
		return false, fmt.Errorf("read system.replicas: %w", err)
	}
	return unsure, nil
}

// Mended closes a domain's claims up to the status's.
func Mended(ctx context.Context, db *clickhouse.DB, domain string, s Status) error {
	return db.Exec(ctx, mendedSQL, domain, s.ClaimedAt.UnixMicro())
}
