package classic

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/columnar"
)

var engineCall = regexp.MustCompile(`^\w*?(Collapsing|Replacing)MergeTree(?:\((?:'[^']*'(?:, *)?)*([^)]*)\))?`)

// The columns that say whether a row is live, as they are commonly named.
var markNames = map[string][]string{
	"sign":    {"sign", "_sign"},
	"deleted": {"is_deleted", "_is_deleted", "__deleted", "_deleted", "deleted", "isdeleted", "_peerdb_is_deleted", "__op"},
	"version": {"_version", "_peerdb_version", "__lsn", "__ts_ms", "ver", "version"},
}

// mark finds those columns. The engine's own come first.
func (t *Table) mark(engine string, find func(field string, names ...string) string) {
	own := map[string]string{}
	if call := engineCall.FindStringSubmatch(engine); call != nil {
		fields := []string{"sign", "version"}
		if call[1] == "Replacing" {
			// Its rows replace each other by its own key, which need not be ours.
			fields, t.from = []string{"version", "deleted"}, t.name+" FINAL"
		}
		for i, column := range columnar.SplitList(call[2]) {
			own[fields[min(i, 1)]] = columnar.Unquote(column)
		}
	}
	for _, m := range []struct {
		field      string
		expression *string
	}{{"sign", &t.sign}, {"deleted", &t.deleted}, {"version", &t.version}} {
		found := find(m.field, append([]string{own[m.field]}, markNames[m.field]...)...)
		if found != "" {
			*m.expression = found
			t.Notes = append(t.Notes, m.field+": "+found)
		}
	}
}

// The columns that tell one infobase's rows from another's, as they are commonly named.
var domainNames = []string{
	"domain", "domain_name", "infobase", "infobase_name", "base", "base_name", "ib", "db", "db_name", "database", "source", "source_db",
	"__db", "__source_db", "tenant", "_topic", "topic", "домен", "база",
}

// domainRows returns the condition for one domain's rows, in a table that may hold several. leading are
// the text columns that the table is laid out by.
func (t *Table) domainRows(ctx context.Context, columns, leading []string, domain string) (string, error) {
	conditions := []string{"true"}
	for _, column := range columns {
		mapped := func(f field) bool { return strings.Contains(f.expression, column) }
		if !slices.Contains(domainNames, strings.ToLower(column)) && (!slices.Contains(leading, column) || slices.ContainsFunc(t.fields, mapped)) {
			continue
		}
		text := "ifNull(toString(" + clickhouse.Quote(column) + "), '')"
		ours := "lowerUTF8(" + text + ") = lowerUTF8(" + clickhouse.Literal(domain) + ")"
		var (
			values []string
			found  bool
		)
		err := t.db.QueryRow(ctx, fmt.Sprintf("SELECT arraySort(groupUniqArray(10)(%s)), toBool(max(%s)) FROM %s WHERE %s",
			text, ours, t.name, strings.Join(conditions, " AND "))).Scan(&values, &found)
		switch {
		case err != nil:
			return "", err
		case len(values) < 2:
		case found:
			conditions = append(conditions, ours)
			t.Notes = append(t.Notes, fmt.Sprintf("only the rows whose %s is %s", column, domain))
		default:
			return "", fmt.Errorf("the table may hold several domains, since its column %s has the values %q, and none is %q: "+
				"choose the rows with --where \"%[1]s = '...'\", or take all with --where true", column, values, domain)
		}
	}
	return strings.Join(conditions, " AND "), nil
}
