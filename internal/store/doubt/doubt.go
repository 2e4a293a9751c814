// Package doubt records that a domain's tables may differ from its source. Whoever knows that, and
// goes on all the same, raises a doubt. It is shown beside the domain's figures until it is cleared.
package doubt

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// Doubt is one reason not to trust a domain's figures.
type Doubt struct {
	Domain string `json:"domain"`
	// Kind is a short word for the cause, such as "gap". It is a metric's label.
	Kind string `json:"kind"`
	// Cause says what happened, and Fix what to do about it. Neither holds a value of a row.
	Cause string `json:"cause"`
	Fix   string `json:"fix"`
	// Lasting marks a loss that the source cannot make up for. It is cleared only by its kind.
	Lasting bool `json:"lasting"`
	// RaisedAt is the last time that it was raised, by ClickHouse's clock. Raise ignores it.
	RaisedAt time.Time `json:"raised_at,omitzero"`
}

// String is the doubt as one line for a person.
func (d Doubt) String() string {
	return strings.TrimSuffix(fmt.Sprintf("%s is in doubt: %s; %s", d.Domain, d.Cause, d.Fix), "; ")
}

// Raise records a doubt in place of the domain's doubt of the same kind. It is on disk on return.
func Raise(ctx context.Context, db *clickhouse.DB, d Doubt) error {
	err := db.Exec(db.Direct(ctx), "INSERT INTO doubts (domain, kind, cause, fix, lasting) SELECT ?, ?, ?, ?, ?",
		d.Domain, d.Kind, d.Cause, d.Fix, d.Lasting)
	if err != nil {
		return fmt.Errorf("mark %s as in doubt: %w", d.Domain, err)
	}
	return nil
}

// Clear ends a domain's doubts of the given kinds. With no kind it ends all but the lasting ones.
func Clear(ctx context.Context, db *clickhouse.DB, domain string, kinds ...string) error {
	if len(kinds) == 0 {
		return end(ctx, db, domain, "NOT lasting")
	}
	return end(ctx, db, domain, "has(?, kind)", kinds)
}

// ClearBefore is Clear with no kind for a check that began at a moment of ClickHouse's clock: the
// check says nothing about a doubt that was raised while it ran.
func ClearBefore(ctx context.Context, db *clickhouse.DB, domain string, began time.Time) error {
	return end(ctx, db, domain, "NOT lasting AND toUnixTimestamp64Micro(updated_at) < ?", began.UnixMicro())
}

// end outranks only the row that it has read, so that a doubt raised meanwhile stands.
func end(ctx context.Context, db *clickhouse.DB, domain, condition string, args ...any) error {
	err := db.Exec(db.Direct(ctx), `INSERT INTO doubts (domain, kind, cleared, updated_at)
		SELECT domain, kind, true, addMicroseconds(updated_at, 1) FROM doubts FINAL
		WHERE NOT cleared AND domain = `+clickhouse.Literal(domain)+" AND "+condition, args...)
	if err != nil && clickhouse.Code(err) != clickhouse.CodeUnknownTable {
		return fmt.Errorf("clear the doubts of %s: %w", domain, err)
	}
	return nil
}

// List returns the doubts that stand, by domain and kind. A store with no tables has none.
// Some are not rows: they follow from the server's state, and end with their cause.
func List(ctx context.Context, db *clickhouse.DB) (doubts []Doubt, _ error) {
	for _, read := range []func(context.Context, *clickhouse.DB) ([]Doubt, error){ofLostParts, ofReplicas, raised} {
		some, err := read(ctx, db)
		if err != nil {
			return nil, err
		}
		doubts = append(doubts, some...)
	}
	order := func(a, b Doubt) int { return cmp.Or(cmp.Compare(a.Domain, b.Domain), cmp.Compare(a.Kind, b.Kind)) }
	slices.SortStableFunc(doubts, order)
	return slices.CompactFunc(doubts, func(a, b Doubt) bool { return order(a, b) == 0 }), nil
}

func raised(ctx context.Context, db *clickhouse.DB) (doubts []Doubt, _ error) {
	var d Doubt
	err := db.Each(ctx, "SELECT domain, kind, cause, fix, lasting, updated_at FROM doubts FINAL WHERE NOT cleared",
		[]any{&d.Domain, &d.Kind, &d.Cause, &d.Fix, &d.Lasting, &d.RaisedAt}, func() { doubts = append(doubts, d) })
	if err != nil && clickhouse.Code(err) != clickhouse.CodeUnknownTable {
		return nil, fmt.Errorf("read doubts: %w", err)
	}
	return doubts, nil
}

// Move is the kind of the doubt that lasts while a move between replicas is being mended.
const Move = "move"

// ofReplicas returns the doubts that a cluster leaves: a server that lacks what the others have, and a
// move between servers that is still being mended.
func ofReplicas(ctx context.Context, db *clickhouse.DB) (doubts []Doubt, _ error) {
	var moved []string
	err := db.QueryRow(ctx, "SELECT groupUniqArray(domain) FROM writer_replicas FINAL WHERE NOT mended AND domain != ''").Scan(&moved)
	if err != nil && clickhouse.Code(err) != clickhouse.CodeUnknownTable {
		return nil, fmt.Errorf("read writer_replicas: %w", err)
	}
	for _, domain := range moved {
		doubts = append(doubts, Doubt{
			Domain: domain, Kind: Move, Cause: "its writer has changed replica or lost Keeper, and the rows stored around then are still being checked",
			Fix: "keep the pipeline running; if this lasts, its log names the replica to bring back or drop",
		})
	}
	state, err := db.ReplicaState(ctx)
	if err != nil || state.Trouble() == "" {
		return doubts, err
	}
	domains, userTables, err := owners(ctx, db)
	for _, domain := range append(domains, userTables...) {
		doubts = append(doubts, Doubt{
			Domain: domain, Kind: "replica", Cause: "the replica " + db.Address + " " + state.Trouble() + ", so it may lack rows",
			Fix: "`apdex-stream doctor` checks each replica",
		})
	}
	return doubts, err
}
