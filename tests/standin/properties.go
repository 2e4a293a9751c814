package standin

import "maps"

// setProperty replaces the map, which backups share.
func (db *Database) setProperty(name string, to *string) {
	properties := map[string]string{}
	maps.Copy(properties, db.properties)
	delete(properties, name)
	if to != nil {
		properties[name] = *to
	}
	db.properties = properties
}

// Only the database's own extended properties are known.
func init() {
	addProcedure("sys.sp_addextendedproperty", "name, value", func(s *session, args arguments) error {
		s.requireOwner(s.db)
		if _, taken := s.db.properties[args["name"].Str]; taken {
			fail(15233, "Property cannot be added. Property '%s' already exists.", args["name"].Str)
		}
		s.db.setProperty(args["name"].Str, new(args["value"].Str))
		return nil
	})
	addProcedure("sys.sp_dropextendedproperty", "name", func(s *session, args arguments) error {
		s.requireOwner(s.db)
		if _, known := s.db.properties[args["name"].Str]; !known {
			fail(15217, "Property cannot be updated or deleted. Property '%s' does not exist.", args["name"].Str)
		}
		s.db.setProperty(args["name"].Str, nil)
		return nil
	})
	addView("sys.extended_properties", "class tinyint, name sysname, value sql_variant", func(s *session) (rows [][]any, _ error) {
		for name, value := range s.db.properties {
			rows = append(rows, []any{classDatabase, name, value})
		}
		return rows, nil
	})
}
