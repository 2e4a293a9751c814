package mssql

import (
	"context"
	"database/sql"
	"errors"
	"time"

	driver "github.com/microsoft/go-mssqldb"
)

// Identity tells a database from its copies, and from its own past. A GUID that does not apply, or
// that the login may not see, is empty.
type Identity struct {
	Name string `json:"name"`
	// GUID is new in a database restored under a new name or on another server.
	GUID string `json:"guid"`
	// Group is the same on all replicas in an availability group, whose GUIDs may differ.
	Group string `json:"group,omitempty"`
	// Fork changes when a restore or a forced failover abandons a part of the log.
	Fork string `json:"fork"`
}

// Database is the state of the connection's database.
type Database struct {
	Identity
	CDCEnabled bool
	// ReadOnly is true on a secondary replica, where no capture job runs.
	ReadOnly bool
	// LogWait is what keeps the log from being reused: REPLICATION when that is capture.
	LogWait string
	// Now is the server's clock, in the server's current offset.
	Now time.Time
}

// ReadDatabase works with CDC on or off.
func ReadDatabase(ctx context.Context, q Querier) (Database, error) {
	var (
		d                 Database
		wait, access      sql.NullString
		group, guid, fork driver.NullUniqueIdentifier
	)
	found, err := one(ctx, q, "database", nil, &d.Name, &d.CDCEnabled, &wait, &group, &guid, &fork, &d.Now, &access)
	if err == nil && !found {
		err = errors.New("the database is not listed in sys.databases")
	}
	d.LogWait, d.Group, d.GUID, d.Fork = wait.String, guidText(group), guidText(guid), guidText(fork)
	d.ReadOnly = access.String == "READ_ONLY"
	return d, err
}

// LoginExists reports whether the server has a login, as far as this one may see.
func LoginExists(ctx context.Context, q Querier, login string) (exists bool, err error) {
	_, err = one(ctx, q, "login", []any{login}, &exists)
	return exists, err
}

func guidText(id driver.NullUniqueIdentifier) string {
	if !id.Valid {
		return ""
	}
	return id.UUID.String()
}

// InZone returns the instant at which clocks in zone showed wall. CDC's times carry no zone.
func InZone(wall time.Time, zone *time.Location) time.Time {
	year, month, day := wall.Date()
	hour, minute, second := wall.Clock()
	return time.Date(year, month, day, hour, minute, second, wall.Nanosecond(), zone)
}

// Scan is one pass of the capture job over the log. Its times are the server's wall clock.
type Scan struct {
	// Ended is zero while the scan runs.
	Began, Ended time.Time
	Errors       int
	// Transactions is zero for a scan that found the log read to its end.
	Transactions int64
}

// LastScan needs VIEW DATABASE STATE. It returns a zero Scan on a secondary replica, and when the job
// has not run since the server started.
func LastScan(ctx context.Context, q Querier) (Scan, error) {
	var (
		began, ended sql.NullTime
		failures     sql.Null[int]
		transactions sql.NullInt64
	)
	_, err := one(ctx, q, "last_scan", nil, &began, &ended, &failures, &transactions)
	// A running scan's end is documented as NULL, but such views also give 1900-01-01 for "not yet".
	if ended.Time.Year() <= 1900 {
		ended.Time = time.Time{}
	}
	return Scan{Began: began.Time, Ended: ended.Time, Errors: failures.V, Transactions: transactions.Int64}, err
}

// LogSpace returns the size of the transaction log's files, and how much is in use, in bytes.
func LogSpace(ctx context.Context, q Querier) (size, used int64, err error) {
	const pageSize = 8192
	var pages, usedPages sql.NullInt64
	_, err = one(ctx, q, "log_space", nil, &pages, &usedPages)
	return pages.Int64 * pageSize, usedPages.Int64 * pageSize, err
}

// DefaultRetention is how long SQL Server keeps changes unless told otherwise.
const DefaultRetention = 72 * time.Hour

// Retention returns how long the clean-up job keeps changes, or zero when there is no such job. It
// needs SELECT on msdb.dbo.cdc_jobs.
func Retention(ctx context.Context, q Querier) (time.Duration, error) {
	var minutes sql.NullInt64
	_, err := one(ctx, q, "retention", nil, &minutes)
	return time.Duration(minutes.Int64) * time.Minute, err
}
