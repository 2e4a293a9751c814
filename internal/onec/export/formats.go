package export

import (
	"context"
	_ "embed"
	"errors"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/onec"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/collapse"
	"github.com/apdex-stream/apdex-stream/internal/store/coredb"
)

// Before format 1.0.0.2 a start is a date in whole seconds, so its row has another key than the same
// measurement has anywhere else. Such "dated" files may not share a domain with a database. They may
// with "numbered" files, as after an update of 1C, unless both hold the same measurements.

//go:embed sql/twins.sql
var twinsSQL string

// The names of a domain's notes. Each is a span of time.
const (
	// noteDated and noteNumbered span the times of writing of each kind's stored rows.
	noteDated, noteNumbered = "dated", "numbered"
	// noteStored ends when rows were last sent, and noteReread when files were last forgotten.
	noteStored, noteReread = "stored", "reread"
)

// span is in Unix milliseconds, with both ends. Its JSON is stored.
type span struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

func (s span) has(ms int64) bool { return s.From <= ms && ms <= s.To }

func (s span) with(other span) span {
	switch {
	case s == span{}:
		return other
	case other == span{}:
		return s
	}
	return span{min(s.From, other.From), max(s.To, other.To)}
}

func notesOf(domain string) coredb.Notes[span] {
	return coredb.Notes[span]{Domain: domain, Kind: "export"}
}

func kindOf(dated bool) string {
	if dated {
		return noteDated
	}
	return noteNumbered
}

// LastStored returns a number that changes whenever exports have been stored in a domain.
func LastStored(ctx context.Context, db *clickhouse.DB, domain string) (int64, error) {
	notes, err := notesOf(domain).All(ctx, db)
	return notes[noteStored].To, err
}

// Reread has a domain's pipeline read all its files again.
func Reread(ctx context.Context, db *clickhouse.DB, domain string) error {
	var now time.Time
	if err := db.QueryRow(ctx, "SELECT now64(3)").Scan(&now); err != nil {
		return err
	}
	return notesOf(domain).Put(ctx, db, map[string]span{noteReread: {To: now.UnixMilli()}})
}

var (
	errMixed = errors.New("its format is older than 1.0.0.2, whose starts are whole seconds, and the domain has rows from another source, " +
		"so its measurements could be stored twice: give the file a domain of its own")
	errTwins = errors.New("its measurements are already stored from an export in another format, and only formats from 1.0.0.2 on " +
		"have the same starts: leave the file out, or give it a domain of its own")
)

// fedOtherwise reports whether a domain has rows that came from no export.
func fedOtherwise(ctx context.Context, db *clickhouse.DB, domain string) (bool, error) {
	table, err := collapse.Inspect(ctx, db, onec.Measurements().Name)
	if errors.Is(err, collapse.ErrUnsuitable) { // It is yet to be created.
		return false, nil
	}
	if err != nil {
		return false, err
	}
	contents, err := table.Contents(ctx, domain, 0)
	return contents.Streamed || contents.Imported || contents.Rows && !contents.Exported, err
}

// mostSuspects is how many of a file's rows are looked for among those of the other kind.
const mostSuspects = 1000

func hasTwins(ctx context.Context, db *clickhouse.DB, domain string, suspects []rowKey) (bool, error) {
	var (
		ids                                   []string
		starts, sessions, recorded, durations []int64
		twins                                 uint64
	)
	for _, s := range suspects {
		ids, starts, sessions = append(ids, s.operation.String()), append(starts, s.start), append(sessions, s.session)
		recorded, durations = append(recorded, s.recorded), append(durations, s.duration)
	}
	err := db.QueryRow(ctx, twinsSQL, ids, starts, sessions, recorded, durations, domain).Scan(&twins)
	if clickhouse.Code(err) == clickhouse.CodeUnknownTable {
		return false, nil
	}
	return twins > 0, err
}
