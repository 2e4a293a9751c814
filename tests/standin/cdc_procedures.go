package standin

import (
	"cmp"
	"slices"
	"strings"

	"github.com/apdex-stream/apdex-stream/tests/standin/sqlval"
	"github.com/apdex-stream/apdex-stream/tests/standin/tds"
)

// addSystemTable creates a table of the schema cdc with a unique clustered index on key.
func (db *Database) addSystemTable(name string, columns []tds.Column, key ...string) *table {
	t := db.newTable(objectName{schema: "cdc", object: name})
	for _, c := range columns {
		t.addColumn(column{Column: c, nullable: true})
	}
	ix := index{name: name + "_clustered_idx", unique: true, clustered: true}
	for _, part := range key {
		if at := t.find(part); at >= 0 {
			ix.columns, ix.descending = append(ix.columns, t.columns[at].id), append(ix.descending, false)
		}
	}
	t.indexes = []index{ix}
	t.rebuild(unchanged)
	db.addTable(t)
	return t
}

func (db *Database) enableCDC() {
	if db.cdc {
		return
	}
	db.cdc, db.schemas["cdc"] = true, schema{db.Server.nextID(), "cdc"}
	db.addSystemTable(timeMapping.object, parseColumns(
		"start_lsn binary(10), tran_begin_time datetime, tran_end_time datetime, tran_id varbinary(10), tran_begin_lsn binary(10)"), "start_lsn")
}

func (db *Database) disableCDC() {
	for _, t := range db.sortedTables() {
		if t.schema == "cdc" {
			db.dropTable(t)
		}
	}
	delete(db.schemas, "cdc")
	db.forgetJobs()
	db.cdc, db.instances, db.uncaptured, db.ddlHistory = false, nil, nil, nil
}

func (s *session) requireCDC() {
	if !s.db.cdc {
		fail(22901, "The database '%s' is not enabled for Change Data Capture.", s.db.Name)
	}
}

func (s *session) sourceTable(args arguments) *table {
	name := objectName{schema: args["source_schema"].Str, object: args["source_name"].Str}
	t := s.db.tables[name.key()]
	if t == nil {
		fail(22931, "Source table '%s' does not exist in the current database.", name)
	}
	return t
}

func enableTable(s *session, args arguments) {
	db, t := s.db, s.sourceTable(args)
	s.lockTables()
	if _, given := args["role_name"]; !given {
		fail(201, "Procedure 'sp_cdc_enable_table' expects parameter '@role_name', which was not supplied.")
	}
	in := instance{source: t.id, name: cmp.Or(args["capture_instance"].Str, t.schema+"_"+t.name), role: args["role_name"].Str, created: s.server.now()}
	if _, taken := db.instanceNamed(in.name); taken {
		fail(22926, "The capture instance name '%s' already exists in the current database.", in.name)
	}
	if len(db.instancesOf(t.id)) == 2 {
		fail(22962, "Two capture instances already exist for source table '%s'.", t.fullName())
	}
	in.index, in.key = captureKey(t, args["index_name"].Str)
	in.captured = t.columns
	if list := args["captured_column_list"]; !list.IsNull() {
		in.captured = nil
		for name := range strings.SplitSeq(list.Str, ",") {
			in.captured = append(in.captured, t.columns[t.mustFind(parseName(strings.TrimSpace(name)).object)])
		}
	}
	columns := parseColumns("__$start_lsn binary(10), __$end_lsn binary(10), __$seqval binary(10), __$operation int, __$update_mask varbinary(128)")
	for _, c := range in.captured {
		if c.Type.Base == sqlval.Timestamp {
			c.Type = sqlval.Of(sqlval.Binary, 8)
		}
		columns = append(columns, c.Column)
	}
	if !s.server.noCommandID {
		columns = append(columns, parseColumns("__$command_id int")...)
	}
	if _, known := db.principals[fold(in.role)]; in.role != "" && !known {
		s.addPrincipal(in.role, "")
	}
	in.id = db.addSystemTable(in.name+"_CT", columns, "__$start_lsn", "__$command_id", "__$seqval", "__$operation").id
	in.start = lsnOf(db.lastRecord + 1)
	db.instances, t.untracked = append(db.instances, in), false
	db.appendDummy()
}

// captureKey returns the named unique index, or else the primary key, or else nothing.
func captureKey(t *table, name string) (string, []column) {
	for _, ix := range t.indexes {
		if name == "" && ix.primary || ix.unique && strings.EqualFold(ix.name, name) {
			var key []column
			for _, id := range ix.columns {
				key = append(key, t.columns[t.position(id)])
			}
			return ix.name, key
		}
	}
	if name != "" {
		fail(22935, "Index '%s' is not a unique index of table '%s'.", name, t.fullName())
	}
	return "", nil
}

func disableTable(s *session, args arguments) {
	s.lockTables()
	name, instances := args["capture_instance"].Str, s.db.instancesOf(s.sourceTable(args).id)
	instances = slices.DeleteFunc(instances, func(in instance) bool { return fold(name) != "all" && fold(name) != fold(in.name) })
	if len(instances) == 0 {
		fail(22960, "Change data capture instance '%s' has not been enabled for the source table.", name)
	}
	for _, in := range instances {
		s.db.dropInstance(in)
	}
}

func (db *Database) setJobStopped(stopped bool) {
	if !db.job.stopped {
		db.job.lastScan = db.Server.now()
	}
	db.job.stopped, db.job.scanning = stopped, false
	db.catchUp()
}

// addCDCProcedure registers a procedure for the owners of a database that has CDC on.
func addCDCProcedure(name, parameters string, run func(*session, arguments)) {
	addProcedure("sys.sp_cdc_"+name, parameters, func(s *session, args arguments) error {
		s.requireOwner(s.db)
		s.requireCDC()
		run(s, args)
		return nil
	})
}

func init() {
	addProcedure("sys.sp_cdc_enable_db", "", func(s *session, _ arguments) error {
		s.requireSysadmin()
		if s.server.report("delayed_durability", 0) != 0 {
			fail(22891, "Could not enable 'Change Data Capture' for database '%s', which has delayed durability set.", s.db.Name)
		}
		s.db.enableCDC()
		return nil
	})
	addCDCProcedure("disable_db", "", func(s *session, _ arguments) {
		if s.db.logFull {
			fail(9002, "The transaction log for database '%s' is full due to 'REPLICATION'.", s.db.Name)
		}
		s.db.disableCDC()
	})
	addCDCProcedure("enable_table", `source_schema, source_name, capture_instance, supports_net_changes, role_name,
		index_name, captured_column_list, filegroup_name, allow_partition_switch`, enableTable)
	addCDCProcedure("disable_table", "source_schema, source_name, capture_instance", disableTable)
	addCDCProcedure("cleanup_change_table", "capture_instance, low_water_mark, threshold", func(s *session, args arguments) {
		s.db.cleanUp(asLSN(args["low_water_mark"]), func(in instance) bool { return fold(in.name) == fold(args["capture_instance"].Str) })
	})
}
