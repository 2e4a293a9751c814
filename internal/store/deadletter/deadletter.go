// Package deadletter keeps the events that a pipeline could not store, until they are replayed or removed.
package deadletter

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"fmt"
	"hash"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/rawjson"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// Letter is an event that could not be stored.
type Letter struct {
	Pipeline string `ch:"pipeline"`
	// ID is the same for every delivery of an event. Seal.Close sets it.
	ID          string `ch:"id"`
	Domain      string `ch:"domain"`
	SourceTable string `ch:"source_table"`
	// Origin is where the event was read: a topic and offset, a position in the log, or a file.
	Origin string `ch:"origin"`
	Reason string `ch:"reason"`
	// Raw is the event as the input gave it, or that sealed.
	Raw string `ch:"raw"`
	// FailedAt is the first failure. Put sets it if it is zero.
	FailedAt time.Time `ch:"failed_at"`
	// Replayable is false for a letter that had outlived the log before versions were kept for good. A
	// later delete of its row may have been forgotten, and a replay would bring the row back. List sets it.
	Replayable bool `ch:"replayable"`
}

// IDOf identifies an event. It leaves out the envelope's own time, which is that of the delivery.
func IDOf(raw []byte) string {
	digest := sha256.New()
	if !digestEvent(digest, raw) {
		digest.Reset()
		digest.Write(raw)
	}
	return hex.EncodeToString(digest.Sum(nil)[:12])
}

func digestEvent(digest hash.Hash, object []byte) bool {
	var (
		f          rawjson.Fields
		positioned bool
	)
	for f.Reset(object); f.Next(); {
		key := string(f.Key())
		if key == "ts_ms" || key == "ts_us" || key == "ts_ns" {
			continue
		}
		if key == "payload" && digestEvent(digest, f.Value()) {
			positioned = true
			continue
		}
		positioned = positioned || key == "source"
		digest.Write(append(rawjson.AppendString(nil, key), f.Value()...))
	}
	return positioned && f.Err() == nil
}

var (
	//go:embed list.sql
	listSQL string
	//go:embed known.sql
	knownSQL string
)

// idsPerStatement keeps a statement under the server's limit of 256 KB.
const idsPerStatement = 4000

// Put stores the letters of one pipeline, and returns how many were new. A letter that is there
// already keeps its age, and takes the new reason.
func Put(ctx context.Context, db *clickhouse.DB, letters []Letter) (added int, err error) {
	for chunk := range slices.Chunk(letters, idsPerStatement) {
		n, err := put(ctx, db, chunk)
		if err != nil {
			return added, fmt.Errorf("store dead letters: %w", err)
		}
		added += n
	}
	return added, nil
}

func put(ctx context.Context, db *clickhouse.DB, letters []Letter) (added int, err error) {
	// Both rows of an update may fail. The later is the after image.
	fresh := map[string]Letter{}
	for _, l := range letters {
		l.ID, l.FailedAt = cmp.Or(l.ID, IDOf([]byte(l.Raw))), cmp.Or(l.FailedAt, time.Now())
		fresh[l.ID] = l
	}
	var known []Letter
	if err := db.Select(ctx, &known, knownSQL+selecting(letters[0].Pipeline, slices.Collect(maps.Keys(fresh)))); err != nil {
		return 0, err
	}
	added = len(fresh) - len(known)
	for _, old := range known {
		l := fresh[old.ID]
		l.FailedAt, l.Origin = old.FailedAt, old.Origin
		fresh[old.ID] = l
		if l.Reason == old.Reason {
			delete(fresh, old.ID)
		}
	}
	return added, clickhouse.Insert(ctx, db, "dead_letters (pipeline, id, domain, source_table, origin, reason, raw, failed_at, updated_at)",
		slices.Collect(maps.Values(fresh)), func(l Letter) []any {
			return []any{l.Pipeline, l.ID, l.Domain, l.SourceTable, l.Origin, l.Reason, l.Raw, l.FailedAt, time.Now()}
		})
}

func selecting(pipeline string, ids []string) string {
	quoted := make([]string, len(ids))
	for i, id := range ids {
		quoted[i] = clickhouse.Literal(id)
	}
	return "WHERE pipeline = " + clickhouse.Literal(pipeline) + " AND id IN (" + strings.Join(quoted, ",") + ")"
}

// Filter selects letters. An empty field selects all.
type Filter struct {
	Pipelines []string
	Domain    string
	// Owner leaves out the letters of other domains and tables, whose files may have run under the same name.
	Owner string
	// After is the last letter of the page before.
	After Letter
	Limit int
}

// List returns letters, oldest first. A database with no such table has none.
func List(ctx context.Context, db *clickhouse.DB, f Filter) ([]Letter, error) {
	if f.Limit <= 0 {
		f.Limit = 1<<31 - 1
	}
	var letters []Letter
	err := db.Select(ctx, &letters, listSQL, append([]string{}, f.Pipelines...), f.Domain, f.After.FailedAt.UnixMilli(), f.After.Pipeline, f.After.ID, f.Limit, f.Owner)
	if err != nil && clickhouse.Code(err) != clickhouse.CodeUnknownTable {
		return nil, fmt.Errorf("list dead letters: %w", err)
	}
	return letters, nil
}

// Domains returns the domains that have letters, or whose pipelines have run.
func Domains(ctx context.Context, db *clickhouse.DB) (domains []string, err error) {
	err = db.QueryRow(ctx, "SELECT groupUniqArray(domain) FROM (SELECT toString(domain) AS domain FROM dead_letters "+
		"UNION ALL SELECT toString(domain) FROM pipeline_health) WHERE domain != ''").Scan(&domains)
	if err != nil && clickhouse.Code(err) != clickhouse.CodeUnknownTable {
		return nil, fmt.Errorf("list domains: %w", err)
	}
	return domains, nil
}

// Remove deletes letters, raw data included.
func Remove(ctx context.Context, db *clickhouse.DB, letters []Letter) error {
	ids := map[string][]string{}
	for _, l := range letters {
		ids[l.Pipeline] = append(ids[l.Pipeline], l.ID)
	}
	for pipeline, all := range ids {
		for chunk := range slices.Chunk(all, idsPerStatement) {
			if err := db.Exec(ctx, "ALTER TABLE dead_letters DELETE "+selecting(pipeline, chunk)+" SETTINGS mutations_sync = 1"); err != nil {
				return fmt.Errorf("remove dead letters: %w", err)
			}
		}
	}
	return nil
}

// pageSize is how many letters are in memory at once.
const pageSize = 1000

// Pages passes visit the letters of a pipeline or a domain, oldest first: all, or those with the given
// ids, which must exist. visit may change its slice, and remove its letters.
func Pages(ctx context.Context, db *clickhouse.DB, f Filter, ids []string, visit func([]Letter) error) error {
	unseen := slices.Clone(ids)
	for f.Limit = pageSize; ; {
		page, err := List(ctx, db, f)
		if err != nil {
			return err
		}
		if len(page) == 0 {
			break
		}
		f.After = page[len(page)-1]
		if len(ids) > 0 {
			page = slices.DeleteFunc(page, func(l Letter) bool { return !slices.Contains(ids, l.ID) })
			for _, l := range page {
				unseen = slices.DeleteFunc(unseen, func(id string) bool { return id == l.ID })
			}
		}
		if err := visit(page); err != nil {
			return err
		}
	}
	if len(unseen) > 0 {
		return fmt.Errorf("there is no dead letter %s: `apdex-stream dead-letters list` shows the ids", unseen[0])
	}
	return nil
}
