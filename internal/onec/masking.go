package onec

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	ch "github.com/ClickHouse/clickhouse-go/v2"

	"github.com/apdex-stream/apdex-stream/internal/rawjson"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/schema"
)

// pseudonym is the same for one name under one secret, and cannot be guessed without the secret.
func pseudonym(secret string, name []byte) []byte {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(name)
	return hex.AppendEncode([]byte("user-"), mac.Sum(nil)[:6])
}

// Pseudonym matches a value that has been masked, also if a later step has added to it.
var Pseudonym = regexp.MustCompile(`(?i)user-[0-9a-f]{12}`)

// Masked returns the register's columns that mask_users covers.
func (m *Mapping) Masked() (columns []Column) {
	for _, c := range m.Tables[0].Columns {
		if c.Kind == User && m.MaskSecret != "" {
			columns = append(columns, c)
		}
	}
	return columns
}

// stored is one masked column in one table.
type stored struct{ table, column, clear string }

// storedNames lists the log first: a settle copies from it to the table.
func (m *Mapping) storedNames() (all []stored) {
	for _, table := range []string{m.Tables[0].Name + "_changes", m.Tables[0].Name} {
		for _, c := range m.Masked() {
			column := clickhouse.Quote(c.Name)
			all = append(all, stored{table, column, fmt.Sprintf("domain = %s AND %s != '' AND NOT match(%[2]s, %s)",
				clickhouse.Literal(m.Domain), column, clickhouse.Literal(Pseudonym.String()))})
		}
	}
	return all
}

// ClearNames returns the user names that a domain stored before it had mask_users.
func (m *Mapping) ClearNames(ctx context.Context, db *clickhouse.DB) (names map[string]bool, err error) {
	names = map[string]bool{}
	for _, s := range m.storedNames() {
		var found []string
		err := db.QueryRow(ctx, fmt.Sprintf("SELECT groupUniqArray(toString(assumeNotNull(%s))) FROM %s WHERE %s", s.column, s.table, s.clear)).Scan(&found)
		if err != nil {
			return nil, fmt.Errorf("look for user names in %s: %w", s.table, err)
		}
		for _, name := range found {
			names[name] = true
		}
	}
	return names, nil
}

// MaskStored replaces those names by their pseudonyms in every row, cancel and logged change, and
// returns how many names there were. A settle beside it may copy a name once more, so it goes on
// until none is left.
func (m *Mapping) MaskStored(ctx context.Context, db *clickhouse.DB) (masked int, err error) {
	const passes = 6
	// The names reach ClickHouse as data: a statement's text is kept, in system.mutations and the query log.
	digest := sha256.Sum256([]byte(m.Domain))
	list := "_pseudonyms_" + hex.EncodeToString(digest[:6])
	for range passes {
		names, err := m.ClearNames(ctx, db)
		if err != nil {
			return masked, err
		}
		if len(names) == 0 {
			// Totals that have a name in clear no longer agree with their day, and are made anew.
			err := db.Exec(ctx, "ALTER TABLE measurement_totals DELETE WHERE domain = ? AND user != '' AND NOT match(user, ?) SETTINGS mutations_sync = 1", m.Domain, Pseudonym.String())
			if err != nil {
				return masked, err
			}
			return masked, db.Exec(ctx, schema.Expand(db, "DROP TABLE IF EXISTS "+list+" {on_cluster} SYNC"))
		}
		masked = max(masked, len(names))
		if err := m.listPseudonyms(ctx, db, list, names); err != nil {
			return masked, fmt.Errorf("list the pseudonyms: %w", err)
		}
		if err := m.replaceNames(ctx, db, list); err != nil {
			return masked, err
		}
	}
	return masked, errors.New("names are still being stored: restart every process that runs this domain with the file that has mask_users, and run this again")
}

func (m *Mapping) listPseudonyms(ctx context.Context, db *clickhouse.DB, list string, names map[string]bool) error {
	err := db.Exec(ctx, schema.Expand(db, "CREATE TABLE IF NOT EXISTS "+list+" {on_cluster} (name String, pseudonym String) ENGINE = {replicated}MergeTree ORDER BY name"))
	if err != nil {
		return err
	}
	return clickhouse.Insert(ctx, db, list, slices.Collect(maps.Keys(names)), func(name string) []any {
		return []any{name, string(pseudonym(m.MaskSecret, []byte(name)))}
	})
}

func (m *Mapping) replaceNames(ctx context.Context, db *clickhouse.DB, list string) error {
	// Every replica must be done before the list is dropped.
	ctx = ch.Context(ctx, ch.WithSettings(db.Settings(clickhouse.Settings{
		"mutations_sync": 2, "allow_nondeterministic_mutations": 1, "mutations_execute_subqueries_on_initiator": 0,
	})))
	inOrder := func(column string) string {
		return fmt.Sprintf("(SELECT groupArray(%s) FROM (SELECT * FROM %s.%s ORDER BY name))", column, clickhouse.Quote(db.Database), list)
	}
	for _, s := range m.storedNames() {
		statement := fmt.Sprintf("ALTER TABLE %s UPDATE %s = transform(%[2]s, %s, %s) WHERE %s", s.table, s.column, inOrder("name"), inOrder("pseudonym"), s.clear)
		if err := db.Exec(ctx, statement); err != nil {
			return fmt.Errorf("mask %s: %w", s.table, err)
		}
	}
	return nil
}

// MaskSource returns a source row with pseudonyms in place of its masked columns, for a row that
// could not be mapped and goes on to later steps as it is.
func (m *Mapping) MaskSource(row []byte) []byte {
	masked := m.Masked()
	if len(masked) == 0 {
		return row
	}
	out := []byte{'{'}
	var (
		fields rawjson.Fields
		buf    []byte
	)
	for fields.Reset(row); fields.Next(); {
		if len(out) > 1 {
			out = append(out, ',')
		}
		value := fields.Value()
		if strings.EqualFold(string(fields.Key()), masked[0].Source) {
			value = rawjson.AppendString(nil, pseudonym(m.MaskSecret, value.Text(&buf)))
		}
		out = append(append(rawjson.AppendString(out, fields.Key()), ':'), value...)
	}
	return append(out, '}')
}
