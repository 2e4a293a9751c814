package workload

import (
	"database/sql"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"github.com/apdex-stream/apdex-stream/tests/standin"
)

// Indexes are those of the register that Schema leaves out: on the hour, and on the time of writing.
const Indexes = `CREATE UNIQUE INDEX _InfoRg29771_3 ON dbo._InfoRg29771 (_Fld29775, _Fld29772RRef, _Fld29773, _Fld29774);
CREATE UNIQUE INDEX _InfoRg29771_4 ON dbo._InfoRg29771 (_Fld29779, _Fld29772RRef, _Fld29773, _Fld29774, _Fld29775);
`

// PostgresSchema creates the tables as 1C does on PostgreSQL, with no year offset. varchar stands for 1C's mvarchar.
var PostgresSchema = strings.NewReplacer(
	"dbo.", "", " CLUSTERED", "", "binary(16)", "bytea", "binary(4)", "bytea", "binary(1)", "boolean", "datetime2(0)", "timestamp",
	"nvarchar", "varchar", "timestamp NOT NULL", "integer NOT NULL DEFAULT 0", "[Offset]", "ofset", "(2000)", "(0)",
).Replace(Schema + Indexes)

// Postgres is a workload that writes to a real PostgreSQL.
type Postgres struct {
	*Workload
	t  standin.T
	db *sql.DB
}

// OnPostgres creates the tables, and fills the catalog.
func OnPostgres(t standin.T, db *sql.DB, options Options) *Postgres {
	p := &Postgres{t: t, db: db}
	p.exec(PostgresSchema)
	options.apply = func(changes []standin.Change) { p.exec(postgresStatements(changes)) }
	p.Workload = New(nil, options)
	return p
}

// exec runs statements in one transaction.
func (p *Postgres) exec(statements string) {
	if _, err := p.db.Exec(statements); err != nil {
		p.t.Fatalf("write to PostgreSQL: %v", err)
	}
}

func postgresStatements(changes []standin.Change) string {
	var text strings.Builder
	for _, c := range changes {
		table := strings.TrimPrefix(c.Table, "dbo.")
		if c.Before != nil {
			fmt.Fprintf(&text, "DELETE FROM %s WHERE (%s) = (%s);\n", table, strings.Join(c.Columns[:c.Key], ", "), postgresValues(c.Before[:c.Key]))
		}
		if c.After != nil {
			fmt.Fprintf(&text, "INSERT INTO %s (%s) VALUES (%s);\n", table, strings.Join(c.Columns, ", "), postgresValues(c.After))
		}
	}
	return text.String()
}

func postgresValues(values []any) string {
	texts := make([]string, len(values))
	for i, value := range values {
		text := fmt.Sprint(value)
		switch v := value.(type) {
		case time.Time:
			text = v.AddDate(-yearOffset, 0, 0).Format(time.DateTime)
		case []byte:
			text = `\x` + hex.EncodeToString(v)
			if len(v) == 1 {
				text = fmt.Sprint(v[0] == 1)
			}
		}
		texts[i] = "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return strings.Join(texts, ", ")
}

// Begin writes new measurements in a transaction that stays open until commit is called.
func (p *Postgres) Begin(measurements ...Measurement) (commit func()) {
	var changes []standin.Change
	for _, m := range measurements {
		changes = append(changes, standin.Change{Shape: p.register(), After: m.Row()})
	}
	tx, err := p.db.Begin()
	if err == nil {
		_, err = tx.Exec(postgresStatements(changes))
	}
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if err != nil || tx.Commit() != nil {
			p.t.Fatalf("the long transaction failed: %v", err)
		}
		for _, m := range measurements {
			p.add(m)
		}
	}
}

// Restructure replaces the register by a copy, as 1C does. The table is missing for a moment.
func (p *Postgres) Restructure() {
	p.mu.Lock()
	defer p.mu.Unlock()
	table := strings.TrimPrefix(p.register().Table, "dbo.")
	p.exec(fmt.Sprintf("CREATE TABLE %[1]sng (LIKE %[1]s INCLUDING ALL); INSERT INTO %[1]sng SELECT * FROM %[1]s; DROP TABLE %[1]s", table))
	p.exec(fmt.Sprintf("ALTER TABLE %[1]sng RENAME TO %[1]s", table))
}

// Extend moves the register to its X1 twin, or back.
func (p *Postgres) Extend() {
	p.mu.Lock()
	defer p.mu.Unlock()
	const move = "WITH moved AS (DELETE FROM %s RETURNING *) INSERT INTO %s SELECT * FROM moved;"
	if p.suffix == "" {
		p.exec("CREATE TABLE _inforg29771x1 (LIKE _inforg29771 INCLUDING ALL)")
		p.exec(fmt.Sprintf(move, "_inforg29771", "_inforg29771x1"))
		p.suffix = "X1"
	} else {
		p.exec(fmt.Sprintf(move, "_inforg29771x1", "_inforg29771") + "DROP TABLE _inforg29771x1")
		p.suffix = ""
	}
}

// Restore goes back to a backup as a load of a .dt file does: the tables are made anew, and then filled.
func (p *Postgres) Restore(b Backup) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.state = b.state.clone()
	p.suffix = ""
	p.exec("DROP TABLE IF EXISTS _inforg29771, _inforg29771x1, _reference105, _reference29456, _reference29456_vt29543, _yearoffset;" + PostgresSchema)
	var changes []standin.Change
	for _, o := range p.operations {
		changes = append(changes, standin.Change{Shape: operationShape, After: o.row()})
	}
	for _, m := range p.measurements {
		changes = append(changes, standin.Change{Shape: p.register(), After: m.Row()})
	}
	p.exec(postgresStatements(changes))
}
