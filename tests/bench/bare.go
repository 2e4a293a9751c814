package main

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"golang.org/x/sync/errgroup"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

const bareBatch = 50_000

// runBare is the role of the limit: one SELECT, and appends to one plain table while the last batch
// is being sent. It has no paging, checkpoint or settling. Its arguments are the source's address,
// its content, and ClickHouse's address.
func runBare(ctx context.Context, args []string) error {
	src, err := sql.Open("sqlserver", args[0]+"&packet+size=15872")
	if err != nil {
		return err
	}
	defer func() { _ = src.Close() }()
	db, err := clickhouse.Open(ctx, clickhouse.Config{DSN: args[2]})
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()

	const columns = "_Fld29772RRef, _Fld29773, _Fld29774, _Fld29779, _Fld29776, _Fld29777, _Fld29781, _Fld29783, _Fld29778"
	query := "SELECT " + columns + ", __$operation FROM cdc.dbo__InfoRg29771_CT ORDER BY __$start_lsn, __$command_id, __$seqval, __$operation"
	if args[1] == snapshot {
		query = "SELECT " + columns + ", 2 FROM dbo._InfoRg29771 ORDER BY _Fld29772RRef, _Fld29773, _Fld29774, _Fld29775"
	}
	rows, err := src.QueryContext(ctx, query)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()

	var sending errgroup.Group
	sending.SetLimit(1)
	for more := true; more; {
		batch, err := db.PrepareBatch(ctx, "INSERT INTO measurements")
		if err != nil {
			return err
		}
		if more, err = fillBare(batch, rows); err != nil {
			return err
		}
		sending.Go(batch.Send)
	}
	if err := errors.Join(rows.Err(), sending.Wait()); err != nil {
		return err
	}
	// The process stays, so that its CPU time and memory can be read.
	<-ctx.Done()
	return nil
}

func fillBare(batch driver.Batch, rows *sql.Rows) (more bool, err error) {
	var (
		reference, started, session, duration, weight, failed sql.RawBytes
		recorded                                              time.Time
		user, comment                                         string
		operation                                             int64
	)
	into := []any{&reference, &started, &session, &recorded, &duration, &weight, &user, &failed, &comment, &operation}
	for range bareBatch {
		if !rows.Next() {
			return false, nil
		}
		if err := rows.Scan(into...); err != nil {
			return false, err
		}
		err := batch.Append([]byte(reference), time.UnixMilli(digits(started)-yearOne), digits(session), recorded.AddDate(-2000, 0, 0),
			digits(duration), digits(weight), user, failed[0] != 0, comment, int8(2*operation-3))
		if err != nil {
			return false, err
		}
	}
	return true, nil
}

// digits reads a positive decimal as if it had no point.
func digits(text []byte) (n int64) {
	for _, c := range text {
		if c != '.' {
			n = 10*n + int64(c-'0')
		}
	}
	return n
}
