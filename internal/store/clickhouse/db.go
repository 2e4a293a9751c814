package clickhouse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	ch "github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/apdex-stream/apdex-stream/internal/store/embedded"
	"github.com/apdex-stream/apdex-stream/internal/when"
)

// Settings are the settings of one statement.
type Settings = ch.Settings

// DB is a pool of connections to one server: the lock that settling relies on is per server.
// After a connection error, Close it and Open again to reach another.
type DB struct {
	driver.Conn
	// Database is the connections' current database.
	Database string
	// Cluster is Config.Cluster.
	Cluster string
	// Address is the server: host:port as in the DSN, or local:DIR.
	Address string

	config  Config
	foreign bool
	lease   *embedded.Lease
	known   map[string]bool
	http    atomic.Pointer[http.Transport]
}

// Open connects to the best of the servers that the address lists, or starts or joins the embedded
// one, and creates the database if it is missing.
func Open(ctx context.Context, config Config) (*DB, error) {
	a, err := parseDSN(config.DSN)
	if err != nil {
		return nil, err
	}
	if len(a.options.Addr) > 1 && config.only == "" {
		return openReplica(ctx, config)
	}
	return open(ctx, a, config)
}

// OpenExisting is Open for a server that is not ours: it creates no database there, and uses
// `default` when the address names none.
func OpenExisting(ctx context.Context, config Config) (*DB, error) {
	a, err := parseDSN(config.DSN)
	if err != nil {
		return nil, err
	}
	a.foreign = true
	if !a.namesDatabase {
		a.options.Auth.Database = "default"
	}
	return open(ctx, a, config)
}

func open(ctx context.Context, a address, config Config) (*DB, error) {
	if a.dir != "" {
		return openLocal(ctx, a, config.Cluster)
	}
	if config.only != "" {
		a.options.Addr = []string{config.only}
	}
	var failures []error
	for _, server := range a.options.Addr {
		options := *a.options
		options.Addr = []string{server}
		if options.Compression == nil && !isLoopback(server) {
			options.Compression = &ch.Compression{Method: ch.CompressionLZ4}
		}
		db := &DB{Database: options.Auth.Database, Cluster: config.Cluster, Address: server, config: config, foreign: a.foreign}
		err := db.connect(ctx, options)
		if err == nil {
			return db, nil
		}
		db.closeHTTP()
		failures = append(failures, fmt.Errorf("ClickHouse at %s: %w%s", server, err, advice(err)))
	}
	return nil, errors.Join(failures...)
}

func openLocal(ctx context.Context, a address, cluster string) (*DB, error) {
	if cluster != "" {
		return nil, fmt.Errorf("%w: the embedded server has no cluster; remove clickhouse.cluster, or name the cluster's servers", ErrDSN)
	}
	lease, err := embedded.Attach(ctx, a.dir)
	if err != nil {
		return nil, err
	}
	e, err := lease.Endpoint(ctx)
	if err != nil {
		return nil, errors.Join(err, lease.Close())
	}
	options := *a.options
	options.Addr = []string{e.TCP()}
	options.Auth.Username, options.Auth.Password = e.User, e.Password
	options.DialTimeout = time.Minute
	// Every new connection brings a dead server back, on whatever port is free by then.
	options.DialContext = func(ctx context.Context, _ string) (net.Conn, error) {
		e, err := lease.Endpoint(ctx)
		if err != nil {
			return nil, err
		}
		return new(net.Dialer).DialContext(ctx, "tcp", e.TCP())
	}
	db := &DB{Database: options.Auth.Database, Address: "local:" + a.dir, lease: lease, foreign: a.foreign}
	if err := db.connect(ctx, options); err != nil {
		return nil, errors.Join(fmt.Errorf("ClickHouse at %s: %w", db.Address, err), lease.Close())
	}
	return db, nil
}

func (db *DB) connect(ctx context.Context, options ch.Options) error {
	options.MaxOpenConns = cmp.Or(options.MaxOpenConns, 16)
	// Each connection of each domain would otherwise keep a buffer as large as its largest write.
	options.FreeBufOnConnRelease = true
	options.MaxCompressionBuffer = cmp.Or(options.MaxCompressionBuffer, 256<<10)
	options.ClientInfo.Products = append(options.ClientInfo.Products, struct{ Name, Version string }{"apdex-stream", "1"})
	// One transport for the pool: the driver would make one a connection, and never close its socket.
	options.TransportFunc = func(t *http.Transport) (http.RoundTripper, error) {
		t.MaxIdleConnsPerHost = options.MaxOpenConns
		db.http.CompareAndSwap(nil, t)
		return db.http.Load(), nil
	}
	err := db.dial(ctx, options)
	if Code(err) != CodeUnknownDatabase || db.foreign {
		return err
	}
	if err := db.create(ctx, options); err != nil {
		return fmt.Errorf("create the database %s: %w", Quote(db.Database), err)
	}
	return db.dial(ctx, options)
}

func (db *DB) dial(ctx context.Context, options ch.Options) error {
	options.Settings = maps.Clone(options.Settings)
	conn, err := ch.Open(&options)
	if err != nil {
		return err
	}
	var outdated bool
	if db.known, err = knownSettings(ctx, conn); err == nil {
		err = conn.QueryRow(ctx, outdatedSQL).Scan(&outdated)
	}
	if err != nil {
		_ = conn.Close()
		return err
	}
	db.Conn = conn
	if !outdated {
		return nil
	}
	_ = conn.Close()
	options.Settings = Settings(maps.Collect(maps.All(options.Settings)))
	options.Settings["compatibility"], options.Settings["allow_experimental_analyzer"] = "", 1
	delete(options.Settings, "enable_analyzer")
	db.Conn, err = ch.Open(&options)
	return err
}

// outdatedSQL finds the settings under which the views do not run. They are overridden only where they are
// set, since a user who only reads may be unable to set anything.
const outdatedSQL = `SELECT toBool(getSetting('compatibility') != '' OR NOT getSetting('allow_experimental_analyzer'))`

func (db *DB) create(ctx context.Context, options ch.Options) error {
	options.Auth.Database = "system"
	conn, err := ch.Open(&options)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	var similar string
	if err := conn.QueryRow(ctx, "SELECT max(name) FROM system.databases WHERE lower(name) = lower($1) AND name != $1", db.Database).Scan(&similar); err != nil {
		return err
	}
	if similar != "" {
		return fmt.Errorf("%w: the server has %s, and ClickHouse tells capitals from small letters", ErrDSN, Quote(similar))
	}
	statement := "CREATE DATABASE IF NOT EXISTS " + Quote(db.Database)
	if db.Cluster != "" {
		statement += " ON CLUSTER " + Quote(db.Cluster)
	}
	return conn.Exec(ctx, statement)
}

// settingsByVersion keeps one set of over a thousand names per server version, not per pool.
var settingsByVersion sync.Map

func knownSettings(ctx context.Context, conn driver.Conn) (map[string]bool, error) {
	var version string
	if err := conn.QueryRow(ctx, "SELECT version()").Scan(&version); err != nil {
		return nil, err
	}
	if known, ok := settingsByVersion.Load(version); ok {
		return known.(map[string]bool), nil
	}
	var names []string
	if err := conn.QueryRow(ctx, "SELECT groupArray(name) FROM system.settings").Scan(&names); err != nil {
		return nil, err
	}
	known := make(map[string]bool, len(names))
	for _, name := range names {
		known[name] = true
	}
	settingsByVersion.Store(version, known)
	return known, nil
}

// Settings returns those of the settings that the server knows: an older one refuses the others.
func (db *DB) Settings(settings Settings) Settings {
	kept := maps.Clone(settings)
	maps.DeleteFunc(kept, func(name string, _ any) bool { return !db.known[name] })
	return kept
}

// Close closes the connections. If the embedded server has no other user, it waits until it has stopped.
func (db *DB) Close() error {
	err := db.Conn.Close()
	db.closeHTTP()
	if db.lease != nil {
		err = errors.Join(err, db.lease.Close())
	}
	return err
}

func (db *DB) closeHTTP() {
	if t := db.http.Load(); t != nil {
		t.CloseIdleConnections()
	}
}

// Each scans each row of a query into dest, and then calls visit.
func (db *DB) Each(ctx context.Context, query string, dest []any, visit func(), args ...any) error {
	rows, err := db.Query(ctx, query, args...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		if err := rows.Scan(dest...); err != nil {
			return err
		}
		visit()
	}
	return rows.Err()
}

// Direct returns a context in which an insert is done when it returns, whatever the user's profile says.
func (db *DB) Direct(ctx context.Context) context.Context {
	return ch.Context(ctx, ch.WithSettings(db.Settings(Settings{"async_insert": 0})))
}

// ExecAlone runs a statement when no other with the same lock is running on the server. The lock is the
// query id: the server refuses an id that is running, whoever started it and whether or not that client is still there.
func (db *DB) ExecAlone(ctx context.Context, lock, statement string, args ...any) error {
	pauses := when.Pauses(2*time.Millisecond, 100*time.Millisecond)
	for {
		err := db.Exec(ch.Context(ctx, ch.WithQueryID(lock)), statement, args...)
		if Code(err) != CodeQueryIDInUse {
			return err
		}
		if err := when.Sleep(ctx, pauses.NextBackOff()); err != nil {
			return err
		}
	}
}

// Insert stores a row for each item, in one step. into is a table, and may list its columns.
func Insert[T any](ctx context.Context, db *DB, into string, items []T, values func(T) []any) error {
	if len(items) == 0 {
		return nil
	}
	batch, err := db.PrepareBatch(db.Direct(ctx), "INSERT INTO "+into)
	if err != nil {
		return fmt.Errorf("write %s: %w", strings.Fields(into)[0], err)
	}
	defer func() { _ = batch.Close() }()
	for _, item := range items {
		if err := batch.Append(values(item)...); err != nil {
			return err
		}
	}
	return batch.Send()
}
