package standin

import (
	"crypto/sha512"
	"slices"
	"strings"

	"github.com/apdex-stream/apdex-stream/tests/standin/tds"
)

type login struct {
	id             int
	name, password string
	// hash stands in for the password of a login that was created with HASHED.
	hash     string
	sysadmin bool
	// granted holds the server-wide permissions, such as VIEW SERVER STATE.
	granted []string
}

func (l *login) windows() bool { return strings.Contains(l.name, `\`) }

// admits reports whether a client knows the password. A hash is a version, a salt and a digest.
func (l *login) admits(client tds.Login) bool {
	if l.hash == "" {
		return client.Proves(l.password)
	}
	digest := sha512.Sum512(append(slices.Clone(client.Secret), l.hash[2:6]...))
	return l.hash[:2] == "\x02\x00" && l.hash[6:] == string(digest[:])
}

// principal is a database's user or role.
type principal struct {
	id   int
	name string
	// login is the folded name of a user's login, and is empty for a role.
	login string
}

type membership struct{ role, member int }

// The classes of sys.database_permissions.
const (
	classDatabase = 0
	classObject   = 1
	classSchema   = 3
)

type securable struct{ class, id int }

// grant is a key of Database.grants, whose value is false for DENY.
type grant struct {
	to         int
	permission string
	on         securable
}

const (
	publicRole = 0
	ownerUser  = 1
	ownerRole  = 16384
	readerRole = 16390
	writerRole = 16391
)

func fixedPrincipals() map[string]principal {
	return map[string]principal{
		"public": {publicRole, "public", ""}, "dbo": {ownerUser, "dbo", adminUser}, "db_owner": {ownerRole, "db_owner", ""},
		"db_datareader": {readerRole, "db_datareader", ""}, "db_datawriter": {writerRole, "db_datawriter", ""},
	}
}

func (s *Server) addLogin(name string) *login {
	if s.logins[fold(name)] == nil {
		s.logins[fold(name)] = &login{id: s.nextID(), name: name}
	}
	return s.logins[fold(name)]
}

func (s *session) user(db *Database) (principal, bool) {
	if s.login.sysadmin {
		return db.principals["dbo"], true
	}
	for _, p := range db.principals {
		if p.login == fold(s.login.name) {
			return p, true
		}
	}
	return principal{}, false
}

// mayEnter lets anyone into the system databases, which have a guest.
func (s *session) mayEnter(db *Database) bool {
	_, known := s.user(db)
	return known || db.id <= 4
}

// identities returns the session's user and all its roles.
func (s *session) identities(db *Database) []int {
	ids := []int{publicRole}
	if user, known := s.user(db); known {
		ids = append(ids, user.id)
	}
	if s.login.sysadmin {
		ids = append(ids, ownerRole)
	}
	for i := 0; i < len(ids); i++ {
		for m := range db.members {
			if m.member == ids[i] && !slices.Contains(ids, m.role) {
				ids = append(ids, m.role)
			}
		}
	}
	return ids
}

// allowed reports whether the session has a permission on the database, or on one of the
// securables in it.
func (s *session) allowed(db *Database, permission string, within ...securable) bool {
	if s.login.sysadmin {
		return true
	}
	allowed := false
	for _, id := range s.identities(db) {
		allowed = allowed || id == ownerRole || id == readerRole && permission == "SELECT" ||
			id == writerRole && slices.Contains([]string{"INSERT", "UPDATE", "DELETE"}, permission)
		for _, on := range append(within, securable{class: classDatabase}) {
			granted, stated := db.grants[grant{id, permission, on}]
			if stated && !granted {
				return false
			}
			allowed = allowed || granted
		}
	}
	return allowed
}

func (s *session) allowedOn(db *Database, permission string, id int, name objectName) bool {
	return s.allowed(db, permission, securable{classObject, id}, securable{classSchema, db.schemas[fold(name.schemaOrDefault())].id})
}

func (s *session) require(db *Database, permission string, id int, name objectName) {
	if !s.allowedOn(db, permission, id, name) {
		fail(229, "The %s permission was denied on the object '%s', database '%s', schema '%s'.", permission, name.object, db.Name, name.schemaOrDefault())
	}
}

func (s *session) requireOwner(db *Database) {
	if !slices.Contains(s.identities(db), ownerRole) {
		fail(15247, "User does not have permission to perform this action.")
	}
}

func (s *session) requireSysadmin() {
	if !s.login.sysadmin {
		fail(15247, "User does not have permission to perform this action.")
	}
}

func (s *session) allowedOnServer(permission string) bool {
	return s.login.sysadmin || slices.Contains(s.login.granted, permission)
}

func (s *session) requireServerState() {
	if !s.allowedOnServer("VIEW SERVER STATE") {
		fail(300, "VIEW SERVER STATE permission was denied on object 'server', database 'master'.")
	}
}

func (s *session) requireDatabaseState() {
	if !s.allowedOnServer("VIEW SERVER STATE") && !s.allowed(s.db, "VIEW DATABASE STATE") && !s.allowed(s.db, "VIEW DATABASE PERFORMANCE STATE") {
		fail(297, "The user does not have permission to perform this action.")
	}
}

// sees reports whether the catalog shows an object: it hides those that a user has no right on.
func (s *session) sees(db *Database, id int, name objectName) bool {
	return slices.ContainsFunc([]string{"VIEW DEFINITION", "SELECT", "INSERT", "UPDATE", "DELETE"}, func(permission string) bool {
		return s.allowedOn(db, permission, id, name)
	})
}

func (s *session) visibleTables() []*table {
	return slices.DeleteFunc(s.db.sortedTables(), func(t *table) bool { return !s.sees(s.db, t.id, t.fullName()) })
}
