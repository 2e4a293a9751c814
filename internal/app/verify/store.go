package verify

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/store/collapse"
)

const (
	// rejectLimit rejected rows in a row mean a fault in the pipeline file, not in the rows.
	rejectLimit  = 1000
	shownReasons = 5
)

type column struct {
	Name     string
	nullable bool
}

// shape is what the statements know of a table.
type shape struct {
	host.Route
	Domain              string
	Log, Versions, Sign string
	// Columns leave the sign out. Uncompared are those that rows have left to a DEFAULT that may
	// give another value each time.
	Columns, Key, Uncompared []column
	// FromSource says that the expected rows are the source's, each once. SourceKeyList identifies one.
	FromSource    bool
	SourceKeyList string
	// Expected and Findings are the scratch tables.
	Expected, Findings string

	// Rows outside the period, or older than Expired, are not looked at.
	From, To, Expired time.Time
	// These select the rows that may be stored without being expected: all, or by KeepColumn.
	ShieldAll                 bool
	ShieldBefore, ShieldAfter time.Time
}

// Compared returns the columns that must be equal.
func (s *shape) Compared() []column {
	return slices.DeleteFunc(slices.Clone(s.Columns), func(c column) bool { return slices.Contains(s.Uncompared, c) })
}

// table is one table in one run.
type table struct {
	shape
	run   *run
	store *collapse.Table

	// read counts source rows, accepted the rows made of them, and streak the latest rejected ones.
	read, accepted, streak uint64
	// hold is a reason not to remove extra rows.
	hold string

	// pass numbers the latest findings. suspects gives the size of each bucket that has some.
	pass     int
	suspects map[int64]uint64
	counts   Counts
	mendedAt time.Time
	result   TableReport
}

func (r *run) open(ctx context.Context) (err error) {
	if r.began, err = r.now(ctx); err != nil {
		return err
	}
	r.sourceTime = r.began
	for _, route := range r.Routes {
		t := &table{run: r, result: TableReport{Table: route.Table}}
		if t.store, err = collapse.OpenKept(ctx, r.DB, route.Table, route.Kept()); err != nil {
			return err
		}
		t.shape = shape{
			Route: route, Domain: r.Domain, Log: t.store.LogName, Versions: t.store.VersionsName, Sign: t.store.Sign,
			From: r.From, To: r.To, SourceKeyList: t.store.SourceKey(), Expected: r.scratchName(), Findings: r.scratchName(),
		}
		if err := t.readColumns(ctx); err != nil {
			return err
		}
		if route.Retention > 0 {
			t.Expired = r.began.Add(-route.Retention)
		}
		switch keyed := t.store.InDomain("any") != t.store.InDomain(""); {
		case keyed && r.Domain == "" && r.Repair:
			return fmt.Errorf("the key of %s has a domain and the pipeline declares none, so a repair could not take the lock that its writers do", t.Table)
		case !keyed || r.Domain == "":
			t.Domain = ""
			if !r.OwnsTables {
				t.hold = "the output does not have owns_table, and they may be another pipeline's"
			}
		}
		r.tables = append(r.tables, t)
		if err := errors.Join(t.store.CreateScratch(ctx, t.Expected), t.exec(ctx, "create_findings", arguments{})); err != nil {
			return fmt.Errorf("create a scratch table: %w", err)
		}
	}
	// A process that was killed has left its scratch tables behind.
	var name string
	return r.tables[0].rows(ctx, "stale", arguments{}, func() { r.scratch = append(r.scratch, name) }, &name)
}

func (r *run) scratchName() string {
	r.scratch = append(r.scratch, "_verify_"+strings.ToLower(rand.Text()[:12]))
	return r.scratch[len(r.scratch)-1]
}

func (t *table) readColumns(ctx context.Context) error {
	var nullable []string
	err := t.row(ctx, "nullable", arguments{}, &nullable)
	for _, name := range t.store.Columns() {
		c := column{name, slices.Contains(nullable, name)}
		t.Columns = append(t.Columns, c)
		if slices.Contains(t.store.KeyColumns(), name) {
			t.Key = append(t.Key, c)
		}
	}
	return err
}

// close drops the scratch tables, also after an interrupt.
func (r *run) close(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	for _, name := range r.scratch {
		if err := dropScratch(ctx, r.DB, name); err != nil {
			return err
		}
	}
	return nil
}

// tableOf returns the table that a source table's rows go to, or nil.
func (r *run) tableOf(source string) *table {
	i := slices.IndexFunc(r.tables, func(t *table) bool {
		return t.Source == "" || change.SameTable(t.Source, source)
	})
	if i < 0 {
		return nil
	}
	return r.tables[i]
}

// expect passes a table's snapshot events through the pipeline, into its expected rows.
func (r *run) expect(ctx context.Context, t *table, events service.MessageBatch) error {
	mapped, err := r.Map(ctx, events)
	if err != nil {
		return err
	}
	if r.importing {
		for i := range mapped.Rows {
			mapped.Rows[i].Version = change.Lowest
		}
	}
	return t.take(ctx, t.Expected, mapped)
}

// take writes the table's rows to a scratch table, through the encoder that the output uses.
func (t *table) take(ctx context.Context, scratch string, mapped Mapped) error {
	for _, failure := range mapped.Rejected {
		t.reject(failure.Reason)
	}
	batch, added := t.store.NewBatch(), uint64(0)
	for _, row := range mapped.Rows {
		if row.Table != t.Table {
			continue
		}
		if err := batch.Add(row.Row); err != nil {
			t.reject(err.Error())
			t.hold = "they may be the rows that the table now refuses"
			continue
		}
		added++
	}
	for _, c := range t.Columns {
		if batch.Computes(c.Name) && !slices.Contains(t.Uncompared, c) {
			t.Uncompared, t.result.Uncompared = append(t.Uncompared, c), append(t.result.Uncompared, c.Name)
		}
	}
	if added > 0 {
		t.accepted, t.streak = t.accepted+added, 0
		return t.store.Fill(ctx, scratch, batch)
	}
	if t.streak >= rejectLimit {
		return t.faulty()
	}
	return nil
}

func (t *table) reject(reason string) {
	t.result.Rejected++
	t.streak++
	if len(t.result.Reasons) < shownReasons {
		t.result.Reasons = append(t.result.Reasons, reason)
	}
}

// allRejected stops a check whose pipeline file is wrong, before every stored row is taken for extra.
func (t *table) allRejected() error {
	if t.result.Rejected > 0 && t.accepted == 0 {
		return t.faulty()
	}
	return nil
}

func (t *table) faulty() error {
	return fmt.Errorf("the pipeline rejects %s in a row, so nothing was compared or changed; the first: %s", rows(t.streak), t.result.Reasons[0])
}

// mend logs the change that each finding stands for, and settles its key.
func (t *table) mend(ctx context.Context, keepExtra bool) error {
	a := arguments{Pass: t.pass, Lowest: string(change.Lowest), SourceTime: t.run.sourceTime, KeepExtra: keepExtra}
	if at := t.run.at; at != nil {
		a.Plus, a.Minus = string(at.Version(1)), string(at.Version(-1))
	}
	chunks := t.chunks()
	for i, buckets := range chunks {
		if i > 0 {
			t.run.progress("%s: stored part %d of %d", t.Table, i, len(chunks))
		}
		a.Buckets = buckets
		if err := t.exec(ctx, "mend", a); err != nil {
			return err
		}
		_, keys, err := t.prepare(ctx, "mended_keys", a)
		if err != nil {
			return err
		}
		if err := t.store.SettleSelected(ctx, t.Domain, keys); err != nil {
			return err
		}
	}
	return nil
}
