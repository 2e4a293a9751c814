package standin

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/tests/standin/sqlval"
)

const online = "ONLINE"

// Database is one database of a stand-in. Its methods are a test's controls.
type Database struct {
	Server *Server
	Name   string

	id      int
	created time.Time
	state   string
	// guid is this copy's own, fork changes with each restore, and group is set under Always On.
	guid, fork, group         uuid.UUID
	previousFork              uuid.UUID
	forkPoint                 change.LSN
	job                       captureJob
	blank, logFull, locksHeld bool
	contents
}

// contents is what a backup holds.
type contents struct {
	family        uuid.UUID
	tables        map[string]*table
	schemas       map[string]schema
	principals    map[string]principal
	members       map[membership]bool
	grants        map[grant]bool
	properties    map[string]string
	allowSnapshot bool
	rowVersion    uint64

	// lastRecord counts the log's records; uncaptured is the part that capture has yet to read.
	lastRecord uint64
	uncaptured []logEntry
	cdc        bool
	instances  []instance
	ddlHistory []ddlEvent
}

type schema struct {
	id   int
	name string
}

func (s *Server) createDatabase(name string) *Database {
	if s.databases[fold(name)] != nil {
		fail(1801, "Database '%s' already exists.", name)
	}
	db := &Database{
		Server: s, Name: name, created: s.now(), state: online, guid: uuid.New(), fork: uuid.New(), job: newCaptureJob(),
		contents: contents{
			family:     uuid.New(),
			tables:     map[string]*table{},
			schemas:    map[string]schema{"dbo": {1, "dbo"}, "sys": {4, "sys"}},
			principals: fixedPrincipals(),
			members:    map[membership]bool{},
			grants:     map[grant]bool{},
		},
	}
	db.id = s.nextDatabaseID()
	s.databases[fold(name)] = db
	return db
}

func (s *Server) nextDatabaseID() (id int) {
	for _, db := range s.databases {
		id = max(id, db.id)
	}
	return id + 1
}

func (c contents) copy() contents {
	c.tables = maps.Clone(c.tables)
	for key, t := range c.tables {
		c.tables[key] = t.copy()
	}
	c.schemas, c.principals = maps.Clone(c.schemas), maps.Clone(c.principals)
	c.members, c.grants = maps.Clone(c.members), maps.Clone(c.grants)
	c.uncaptured, c.instances, c.ddlHistory = slices.Clone(c.uncaptured), slices.Clone(c.instances), slices.Clone(c.ddlHistory)
	return c
}

// nextLSN numbers a log record.
func (db *Database) nextLSN() change.LSN {
	db.lastRecord++
	return lsnOf(db.lastRecord)
}

// lsnOf spreads the records over slots, blocks and log files, so that every part of an LSN changes.
func lsnOf(record uint64) (lsn change.LSN) {
	binary.BigEndian.PutUint32(lsn[:], uint32(0x2a+record>>12))
	binary.BigEndian.PutUint32(lsn[4:], uint32(0x10+record>>4&0xFF*8))
	binary.BigEndian.PutUint16(lsn[8:], uint16(1+record&0xF))
	return lsn
}

func lsnValue(lsn change.LSN) value { return sqlval.FromBytes(lsn[:]) }

func asLSN(v value) (lsn change.LSN) {
	copy(lsn[:], v.Str)
	return lsn
}

func (db *Database) newTable(name objectName) *table {
	return &table{id: db.Server.nextID(), schema: name.schemaOrDefault(), name: name.object, created: db.Server.now(), modified: db.Server.now(), rows: newTree()}
}

func (db *Database) addTable(t *table) {
	if db.tables[t.fullName().key()] != nil {
		fail(2714, "There is already an object named '%s' in the database.", t.name)
	}
	if _, known := db.schemas[fold(t.schema)]; !known {
		fail(2760, `The specified schema name "%s" either does not exist or you do not have permission to use it.`, t.schema)
	}
	db.tables[t.fullName().key()] = t
}

// dropTable takes the table's capture instances and grants with it.
func (db *Database) dropTable(t *table) {
	delete(db.tables, t.fullName().key())
	maps.DeleteFunc(db.grants, func(g grant, _ bool) bool { return g.on == securable{classObject, t.id} })
	for _, in := range db.instancesOf(t.id) {
		db.dropInstance(in)
	}
}

func (db *Database) mustTable(name objectName) *table {
	t := db.tables[name.key()]
	if t == nil {
		fail(208, "Invalid object name '%s'.", name)
	}
	return t
}

func (db *Database) tableByID(id int) *table {
	for _, t := range db.tables {
		if t.id == id {
			return t
		}
	}
	return nil
}

func (db *Database) sortedTables() []*table {
	return slices.SortedFunc(maps.Values(db.tables), func(a, b *table) int { return cmp.Compare(a.id, b.id) })
}

// database returns the one that a name leads to.
func (s *session) database(name objectName) *Database {
	db := s.db
	if name.database != "" {
		if db = s.server.databases[fold(name.database)]; db == nil {
			fail(911, "Database '%s' does not exist.", name.database)
		}
		if !s.mayEnter(db) {
			fail(916, `The server principal "%s" is not able to access the database "%s".`, s.login.name, db.Name)
		}
	}
	switch db.state {
	case online:
	case "OFFLINE":
		fail(942, "Database '%s' cannot be opened because it is offline.", db.Name)
	default:
		fail(927, "Database '%s' cannot be opened. It is in the middle of a restore.", db.Name)
	}
	return db
}

// within runs do with db as the current database.
func (s *session) within(db *Database, do func()) {
	defer func(outer *Database) { s.db = outer }(s.db)
	s.db = db
	do()
}
