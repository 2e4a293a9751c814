package writer

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/rawjson"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/collapse"
)

// An update takes the values that it lacks from the stored row. If a change in between is a dead letter
// or comes late, they are as old as that row, and the change is outranked by the update. So each carrying
// is recorded, and the late change hands its own values on along the records.

// carrying is a row of carried_values.
type carrying struct {
	Version     string
	Key         string
	FromKey     string
	FromVersion string
	Columns     []string
}

func (s *Session) recordCarried(ctx context.Context, table string, records []carrying) error {
	return clickhouse.Insert(ctx, s.db, "carried_values (table_name, version, key, from_key, from_version, columns)", records,
		func(c carrying) []any { return []any{table, c.Version, c.Key, c.FromKey, c.FromVersion, c.Columns} })
}

// ForgetCarried removes the records that are older than every dead letter.
func ForgetCarried(ctx context.Context, db *clickhouse.DB) error {
	var (
		before int64
		due    bool
	)
	err := db.QueryRow(ctx, `WITH (SELECT toInt64(ifNull(minOrNull(failed_at), now64()) - INTERVAL 1 DAY) FROM dead_letters) AS before
		SELECT assumeNotNull(before), toBool(count()) FROM carried_values WHERE written_at < toDateTime(before) - INTERVAL 1 DAY`).Scan(&before, &due)
	if err != nil || !due {
		return err
	}
	return db.Exec(ctx, "ALTER TABLE carried_values DELETE WHERE written_at < toDateTime(?)", before)
}

// CarryOn follows the storing of +1 rows that may have come late, and gives their values to the later
// rows that took older ones in their place. It is safe to repeat.
func (s *Session) CarryOn(ctx context.Context, late []Row) error {
	groups := map[destination][]collapse.Row{}
	for _, row := range late {
		to := destination{row.Table, row.Domain}
		groups[to] = append(groups[to], row.Row)
	}
	for to, rows := range groups {
		t, err := s.table(ctx, to.table, time.Time{})
		if err != nil {
			return err
		}
		heirs, err := s.heirs(ctx, t, rows)
		if err == nil && len(heirs) > 0 {
			err = s.rewrite(ctx, t, to.domain, heirs)
		}
		if err != nil {
			return fmt.Errorf("carry values on in %s: %w", to.table, err)
		}
	}
	return nil
}

// CarryOn is Session.CarryOn. An event that is completed before it has its record, and one after it has the new values.
func (w *Writer) CarryOn(ctx context.Context, late []Row) error {
	w.writing.RLock()
	defer w.writing.RUnlock()
	return w.retry(ctx, func(s *Session) error { return s.CarryOn(ctx, late) })
}

// heir is a row, and those of its values that a late row has given.
type heir struct {
	carrying
	values map[string]rawjson.Value
	facts  change.Facts
}

// heirs walks the late rows and the records together, in the order of their versions.
func (s *Session) heirs(ctx context.Context, t *collapse.Table, late []collapse.Row) (heirs []heir, _ error) {
	slices.SortFunc(late, func(a, b collapse.Row) int { return a.Version.Compare(b.Version) })
	newest := map[string]heir{} // by key
	var c carrying
	err := s.db.Each(ctx, "SELECT version, key, any(from_key), max(from_version), any(columns) FROM carried_values "+
		"WHERE table_name = ? AND version >= ? GROUP BY version, key ORDER BY version", []any{&c.Version, &c.Key, &c.FromKey, &c.FromVersion, &c.Columns}, func() {
		for ; len(late) > 0 && string(late[0].Version) < c.Version; late = late[1:] {
			key := t.KeyDigest(late[0].JSON)
			given := heir{carrying{Version: string(late[0].Version)}, members(late[0].JSON), late[0].Facts}
			maps.DeleteFunc(given.values, func(_ string, value rawjson.Value) bool { return change.Unavailable(value) })
			if same := newest[key]; same.Version == given.Version {
				maps.Copy(given.values, same.values)
				given.facts = slices.Concat(given.facts, same.facts)
			}
			newest[key] = given
		}
		from, found := newest[t.KeyDigest([]byte(c.FromKey))]
		if !found || from.Version < c.FromVersion {
			return
		}
		h := heir{c, maps.Clone(from.values), from.facts}
		h.FromVersion, h.Columns = from.Version, slices.Clone(c.Columns)
		maps.DeleteFunc(h.values, func(name string, _ rawjson.Value) bool { return !slices.Contains(c.Columns, name) })
		newest[t.KeyDigest([]byte(c.Key))], heirs = h, append(heirs, h)
	}, t.Name, string(late[0].Version))
	return heirs, err
}

// rewrite logs each heir again under its own version, if its row is still known. The later arrival wins.
func (s *Session) rewrite(ctx context.Context, t *collapse.Table, domain string, heirs []heir) error {
	asks, batch := t.NewBatch(), t.NewBatch()
	var records []carrying
	for _, h := range heirs {
		// 'z' puts the question just after the version.
		if err := asks.Add(collapse.Row{JSON: []byte(h.Key), Sign: -1, Version: change.Version(h.Version + "z")}); err != nil {
			return err
		}
		records = append(records, h.carrying)
	}
	found, err := t.Previous(ctx, asks)
	if err != nil {
		return err
	}
	for i, h := range heirs {
		if found[i].Row == nil || string(found[i].Version) != h.Version {
			continue
		}
		all := members(found[i].Row)
		maps.Copy(all, h.values)
		if err := batch.Add(withMembers(collapse.Row{Sign: 1, Version: found[i].Version, Facts: h.facts}, all)); err != nil {
			return err
		}
	}
	if err := s.recordCarried(ctx, t.Name, records); err != nil || batch.Len() == 0 {
		return err
	}
	return t.Write(ctx, domain, batch)
}
