package standin

import (
	"maps"
	"slices"
	"strings"

	"github.com/sqlc-dev/teesql/ast"
)

func (db *Database) mustPrincipal(name string) principal {
	p, known := db.principals[fold(name)]
	if !known {
		fail(15151, "Cannot find the user or role '%s', because it does not exist or you do not have permission.", name)
	}
	return p
}

func (s *Server) mustLogin(name string) *login {
	l := s.logins[fold(name)]
	if l == nil {
		fail(15007, "'%s' is not a valid login or you do not have permission.", name)
	}
	return l
}

func (s *session) addPrincipal(name, login string) {
	s.requireOwner(s.db)
	if _, known := s.db.principals[fold(name)]; known {
		fail(15023, "User, group, or role '%s' already exists in the current database.", name)
	}
	s.db.principals[fold(name)] = principal{s.server.nextID(), name, fold(login)}
}

func (s *session) dropPrincipal(name string) {
	s.requireOwner(s.db)
	id := s.db.mustPrincipal(name).id
	delete(s.db.principals, fold(name))
	maps.DeleteFunc(s.db.members, func(m membership, _ bool) bool { return m.role == id || m.member == id })
	maps.DeleteFunc(s.db.grants, func(g grant, _ bool) bool { return g.to == id })
}

// objectID returns the id of a table or a registered view.
func (db *Database) objectID(name objectName) (int, bool) {
	if t := db.tables[name.key()]; t != nil {
		return t.id, true
	}
	v, known := db.view(name)
	return v.id, known
}

func (db *Database) securable(kind string, name objectName) securable {
	id, known := db.objectID(name)
	on := securable{classObject, id}
	switch fold(kind) {
	case "database":
		return securable{class: classDatabase}
	case "schema":
		schema, found := db.schemas[fold(name.object)]
		on, known = securable{classSchema, schema.id}, found
	}
	if !known {
		fail(15151, "Cannot find the object '%s', because it does not exist or you do not have permission.", name.object)
	}
	return on
}

// permit runs GRANT, DENY or REVOKE.
func (s *session) permit(verb string, permissions []*ast.Permission, target *ast.SecurityTargetObject, grantees []*ast.SecurityPrincipal) {
	s.requireOwner(s.db)
	on := securable{class: classDatabase}
	if target != nil {
		on = s.db.securable(target.ObjectKind, nameFrom(texts(target.ObjectName.MultiPartIdentifier.Identifiers)))
	}
	for _, p := range permissions {
		permission := strings.ToUpper(strings.Join(texts(p.Identifiers), " "))
		for _, grantee := range grantees {
			if strings.Contains(permission, "SERVER") || strings.Contains(permission, " ANY ") {
				s.permitOnServer(verb, permission, text(grantee.Identifier))
				continue
			}
			g := grant{publicRole, permission, on}
			if grantee.Identifier != nil {
				g.to = s.db.mustPrincipal(grantee.Identifier.Value).id
			}
			if s.db.grants[g] = verb == "GRANT"; verb == "REVOKE" {
				delete(s.db.grants, g)
			}
		}
	}
}

func (s *session) permitOnServer(verb, permission, name string) {
	s.requireSysadmin()
	if s.db.Name != "master" {
		fail(4621, "Permissions at the server scope can only be granted when the current database is master.")
	}
	l := s.server.mustLogin(name)
	l.granted = slices.DeleteFunc(l.granted, func(p string) bool { return p == permission })
	if verb == "GRANT" {
		l.granted = append(l.granted, permission)
	}
}

func (s *session) hasPermission(args []value) any {
	permission := strings.ToUpper(args[2].Str)
	switch fold(args[1].Str) {
	case "object":
		name := parseName(args[0].Str)
		id, known := s.database(name).objectID(name)
		return known && s.allowedOn(s.database(name), permission, id, name)
	case "schema":
		return s.allowed(s.db, permission, securable{classSchema, s.db.schemas[fold(args[0].Str)].id})
	case "database":
		return s.allowed(s.db, permission)
	}
	return s.allowedOnServer(permission)
}

func init() {
	addSimple(func(s *session, n *ast.GrantStatement) {
		s.permit("GRANT", n.Permissions, n.SecurityTargetObject, n.Principals)
	})
	addSimple(func(s *session, n *ast.DenyStatement) {
		s.permit("DENY", n.Permissions, n.SecurityTargetObject, n.Principals)
	})
	addSimple(func(s *session, n *ast.RevokeStatement) {
		s.permit("REVOKE", n.Permissions, n.SecurityTargetObject, n.Principals)
	})
	addSimple(func(s *session, n *ast.CreateRoleStatement) { s.addPrincipal(n.Name.Value, "") })
	addSimple(func(s *session, n *ast.DropRoleStatement) { s.dropPrincipal(n.Name.Value) })
	addSimple(func(s *session, n *ast.DropUserStatement) { s.dropPrincipal(n.Name.Value) })
	addSimple(func(s *session, n *ast.AlterUserStatement) { s.db.mustPrincipal(n.Name.Value) })
	addSimple(func(s *session, n *ast.CreateLoginStatement) {
		s.requireSysadmin()
		source, hasPassword := n.Source.(*ast.PasswordCreateLoginSource)
		if hasPassword && s.server.logins[fold(n.Name.Value)] != nil {
			fail(15025, "The server principal '%s' already exists.", n.Name.Value)
		}
		switch l := s.server.addLogin(n.Name.Value); {
		case hasPassword && source.Hashed:
			l.hash = s.evaluate(source.Password).Str
		case hasPassword:
			// Here alone the parser leaves doubled quotes as they are.
			l.password = strings.ReplaceAll(s.evaluate(source.Password).Str, "''", "'")
		}
	})
	addSimple(func(s *session, n *ast.DropLoginStatement) {
		s.requireSysadmin()
		delete(s.server.logins, fold(s.server.mustLogin(n.Name.Value).name))
	})
	addSimple(func(s *session, n *ast.CreateUserStatement) {
		name := n.Name
		if n.UserLoginOption != nil && n.UserLoginOption.Identifier != nil {
			name = n.UserLoginOption.Identifier
		}
		s.addPrincipal(n.Name.Value, s.server.mustLogin(name.Value).name)
	})
	addSimple(func(s *session, n *ast.AlterRoleStatement) {
		s.requireOwner(s.db)
		role := s.db.mustPrincipal(n.Name.Value).id
		switch action := n.Action.(type) {
		case *ast.AddMemberAlterRoleAction:
			s.db.members[membership{role, s.db.mustPrincipal(action.Member.Value).id}] = true
		case *ast.DropMemberAlterRoleAction:
			delete(s.db.members, membership{role, s.db.mustPrincipal(action.Member.Value).id})
		}
	})

	addProperty("HAS_PERMS_BY_NAME", "int", (*session).hasPermission)
	addProperty("IS_SRVROLEMEMBER", "int", func(s *session, a []value) any { return s.login.sysadmin && fold(a[0].Str) == "sysadmin" })
	addProperty("IS_MEMBER IS_ROLEMEMBER", "int", func(s *session, a []value) any {
		role, known := s.db.principals[fold(a[0].Str)]
		return when(known, slices.Contains(s.identities(s.db), role.id))
	})
	addProperty("DATABASE_PRINCIPAL_ID USER_ID", "int", func(s *session, a []value) any {
		p, known := s.db.principals[fold(a[0].Str)]
		return when(known, p.id)
	})
	addProperty("USER_NAME CurrentUser", "sysname", func(s *session, _ []value) any {
		user, _ := s.user(s.db)
		return user.name
	})
	addProperty("SUSER_SNAME SUSER_NAME ORIGINAL_LOGIN SystemUser", "sysname", func(s *session, a []value) any {
		if a[0].IsNull() {
			return s.login.name
		}
		return when(a[0].Str == "\x01", adminUser)
	})
	addProperty("SUSER_ID", "int", func(s *session, a []value) any {
		if l := s.server.logins[fold(a[0].Str)]; l != nil {
			return l.id
		}
		return nil
	})

	addView("sys.database_principals", "principal_id int, name sysname, type char(1)", func(s *session) (rows [][]any, _ error) {
		for _, p := range s.db.principals {
			rows = append(rows, []any{p.id, p.name, map[bool]string{true: "R", false: "S"}[p.login == ""]})
		}
		return rows, nil
	})
	addView("sys.database_role_members", "role_principal_id int, member_principal_id int", func(s *session) (rows [][]any, _ error) {
		for m := range s.db.members {
			rows = append(rows, []any{m.role, m.member})
		}
		return rows, nil
	})
	addView("sys.database_permissions", "class tinyint, major_id int, minor_id int, grantee_principal_id int, permission_name sysname, state char(1)",
		func(s *session) (rows [][]any, _ error) {
			for g, granted := range s.db.grants {
				rows = append(rows, []any{g.on.class, g.on.id, 0, g.to, g.permission, map[bool]string{true: "G", false: "D"}[granted]})
			}
			return rows, nil
		})
}
