package doubt

import (
	"context"
	"fmt"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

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
