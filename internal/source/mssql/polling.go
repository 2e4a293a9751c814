package mssql

import "context"

// Versioning is how a database lets a reader pass its writers' locks.
type Versioning struct {
	// Committed is READ_COMMITTED_SNAPSHOT, which every statement uses by itself. Snapshot must be asked for.
	Committed, Snapshot bool
}

// ReadVersioning returns the connection's database's.
func ReadVersioning(ctx context.Context, q Querier) (v Versioning, err error) {
	const on = 1
	var state int
	_, err = one(ctx, q, "versioning", nil, &v.Committed, &state)
	v.Snapshot = state == on
	return v, err
}

// UseVersioning has a single connection read row versions, if the database keeps any.
func UseVersioning(ctx context.Context, conn Querier) error {
	v, err := ReadVersioning(ctx, conn)
	if err == nil && v.Snapshot && !v.Committed {
		_, err = conn.ExecContext(ctx, statement("use_snapshots"))
	}
	return err
}

// Indexed reports whether an index begins with a column.
func Indexed(ctx context.Context, q Querier, t Table, c Column) (bool, error) {
	var indexes int
	_, err := one(ctx, q, "indexed", []any{t.ID, c.ID}, &indexes)
	return indexes > 0, err
}
