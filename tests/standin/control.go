package standin

import (
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/apdex-stream/apdex-stream/internal/change"
)

// DSN returns the address of the database for a sysadmin.
func (db *Database) DSN() string { return db.Server.dsn(db.Name, adminUser, adminPassword) }

// PauseCapture makes capture lag: its job runs, but nothing reaches the change tables.
func (db *Database) PauseCapture() { db.Server.locked(func() { db.job.lagging = true }) }

// CaptureNext lets a paused capture read n more transactions.
func (db *Database) CaptureNext(n int) { db.Server.locked(func() { db.capture(n) }) }

// ResumeCapture makes capture catch up, and keep up.
func (db *Database) ResumeCapture() {
	db.Server.locked(func() {
		db.job.lagging = false
		db.catchUp()
	})
}

// StopCaptureJob stops the scans of the log. Readers get no rows and no error.
func (db *Database) StopCaptureJob() { db.Server.locked(func() { db.setJobStopped(true) }) }

// StartCaptureJob undoes StopCaptureJob, StopAgent and FailCapture.
func (db *Database) StartCaptureJob() {
	db.Server.locked(func() {
		db.Server.agentStopped = false
		db.setJobStopped(false)
	})
}

// StopAgent stops the SQL Server Agent service, and this database's capture job with it.
func (db *Database) StopAgent() {
	db.Server.locked(func() {
		db.Server.agentStopped = true
		db.setJobStopped(true)
	})
}

// ForgetScans stops the capture job and empties its record, as a restart without Agent does, or a
// failover to a replica that has no such job.
func (db *Database) ForgetScans() {
	db.Server.locked(func() {
		db.setJobStopped(true)
		db.job.lastScan = time.Time{}
	})
}

// BeginScan starts a scan of the log that lasts until StartCaptureJob.
func (db *Database) BeginScan() {
	db.Server.locked(func() {
		db.setJobStopped(true)
		db.job.scanning = true
	})
}

// FailCapture stops the capture job with an error, which sys.dm_cdc_errors shows.
func (db *Database) FailCapture(number int) {
	db.Server.locked(func() {
		db.job.errors = append(db.job.errors, captureError{number, db.Server.now()})
		db.setJobStopped(true)
	})
}

// Idle adds the dummy entry that capture writes every five minutes on a quiet database.
func (db *Database) Idle() { db.Server.locked(func() { db.appendDummy() }) }

// Advance puts the server's clock forward.
func (db *Database) Advance(d time.Duration) { db.Server.locked(func() { db.Server.ahead += d }) }

// MaxLSN returns how far capture has got.
func (db *Database) MaxLSN() (lsn change.LSN) {
	db.Server.locked(func() { lsn = db.maxLSN() })
	return lsn
}

// CleanUp does what the clean-up job does: it removes the changes below low from all instances.
func (db *Database) CleanUp(low change.LSN) {
	db.Server.locked(func() { db.cleanUp(low, func(instance) bool { return true }) })
}

// CleanUpAll removes every change committed so far, before any reader has seen those that were
// not yet captured.
func (db *Database) CleanUpAll() {
	db.Server.locked(func() {
		db.appendDummy()
		db.capture(len(db.uncaptured))
		db.cleanUp(db.maxLSN(), func(instance) bool { return true })
	})
}

// Restructure replaces a table with a copy, as 1C does. Its capture instances and grants are lost.
func (db *Database) Restructure(name string) {
	db.Server.locked(func() {
		old := db.mustTable(parseName(name))
		db.dropTable(old)
		db.addTwin(old, old.name)
	})
}

// Untrack leaves a table half-enabled: its capture instances stay, and record nothing more.
func (db *Database) Untrack(name string) {
	db.Server.locked(func() { db.mustTable(parseName(name)).untracked = true })
}

// BlankMetadata has CDC's metadata tables give NULL for the times of creation, as their definitions allow.
func (db *Database) BlankMetadata() { db.Server.locked(func() { db.blank = true }) }

// DropIndexes takes a table's indexes away, as a load of a .dt file does, until restore is called.
func (db *Database) DropIndexes(name string) (restore func()) {
	var dropped []index
	swap := func() {
		db.Server.locked(func() {
			t := db.mustTable(parseName(name))
			// Rows stay in their order, which spares open transactions.
			t.indexes, dropped = dropped, t.indexes
			t.touch(db.Server.now())
		})
	}
	swap()
	return swap
}

// MoveToX1 moves a table's rows to a new table with the suffix X1, as a 1C extension does. The new
// table has no capture instance and no grants. The old one keeps both, and is emptied without a trace.
func (db *Database) MoveToX1(name string) {
	db.Server.locked(func() {
		old := db.mustTable(parseName(name))
		db.addTwin(old, old.name+"X1")
		old.rows, old.frozen = newTree(), nil
	})
}

func (db *Database) addTwin(t *table, name string) {
	twin := t.copy()
	twin.id, twin.name, twin.created = db.Server.nextID(), name, db.Server.now()
	db.addTable(twin)
}

// Backup is a database as it was at one moment.
type Backup struct {
	contents contents
	fork     uuid.UUID
}

type restore struct {
	database string
	at       time.Time
}

// Backup takes a full backup.
func (db *Database) Backup() (b *Backup) {
	db.Server.locked(func() { b = &Backup{db.copy(), db.fork} })
	return b
}

// Restore cuts the database's connections and takes it back to b, LSNs included. CDC stays on.
func (db *Database) Restore(b *Backup) { db.Server.locked(func() { db.restore(b) }) }

// RollBack is Restore without a trace, as when a virtual machine returns to a snapshot.
func (db *Database) RollBack(b *Backup) {
	db.Server.locked(func() {
		db.Server.cut(db)
		db.contents = b.contents.copy()
	})
}

func (db *Database) restore(b *Backup) {
	db.Server.cut(db)
	db.contents, db.state = b.contents.copy(), online
	db.previousFork, db.fork, db.forkPoint = b.fork, uuid.New(), lsnOf(db.lastRecord)
	db.Server.restores = append(db.Server.restores, restore{db.Name, db.Server.now()})
	db.catchUp()
}

// Copy restores a backup of the database under another name, with KEEP_CDC.
func (db *Database) Copy(name string) *Database { return db.CopyTo(db.Server, name) }

// CopyTo does the same on any server.
func (db *Database) CopyTo(server *Server, name string) (twin *Database) {
	backup, lastID := db.Backup(), 0
	db.Server.locked(func() { lastID = db.Server.lastID })
	server.locked(func() {
		if server != db.Server {
			server.name, server.lastID = "STANDIN-TEST", max(server.lastID, lastID)
		}
		twin = server.createDatabase(name)
		twin.restore(backup)
	})
	return twin
}

// JoinAvailabilityGroup puts the database under Always On.
func (db *Database) JoinAvailabilityGroup() {
	db.Server.locked(func() {
		if db.group == uuid.Nil {
			db.group = uuid.New()
		}
	})
}

// Failover cuts the connections and brings the database back on another replica at the same
// address. The log and its fork stay; the server's name and the replica's own ids change.
func (db *Database) Failover() {
	db.JoinAvailabilityGroup()
	db.Server.locked(func() {
		db.Server.cut(db)
		db.Server.name = slices.DeleteFunc([]string{"STANDIN", "STANDIN-2"}, func(name string) bool { return name == db.Server.name })[0]
		db.id, db.guid, db.created = db.Server.nextDatabaseID(), uuid.New(), db.Server.now()
	})
}

// SetState sets the state to ONLINE, RESTORING or OFFLINE. Only the first can be used.
func (db *Database) SetState(state string) { db.Server.locked(func() { db.state = state }) }
