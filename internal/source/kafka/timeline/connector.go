package timeline

import (
	"context"
	"slices"

	"github.com/apdex-stream/apdex-stream/internal/source/debezium"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// PostgreSQLPlaces returns the PostgreSQL databases that a domain has read, each of which has a
// replication slot. known is false if it is not known what the domain has read.
func PostgreSQLPlaces(ctx context.Context, db *clickhouse.DB, domain string) (places []debezium.Place, known bool, _ error) {
	partitions, err := Scope{Domain: domain}.partitions().All(ctx, db)
	for _, s := range partitions {
		for _, w := range s.Waters {
			place := debezium.Place{Connector: w.Place.Connector, Database: w.Place.Database}
			known = true
			if s.PostgreSQL && !slices.Contains(places, place) {
				places = append(places, place)
			}
		}
	}
	return places, known, err
}
