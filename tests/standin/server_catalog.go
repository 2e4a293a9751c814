package standin

import (
	"encoding/binary"
	"fmt"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"
)

const (
	pageSize       = 8192
	collationName  = "Cyrillic_General_CI_AS"
	productVersion = "16.0.4096.0"
)

// addDatabaseView registers a view with a row for each database.
func addDatabaseView(name, columns string, rowOf func(db *Database) []any) {
	addView(name, columns, func(s *session) (rows [][]any, _ error) {
		for _, db := range s.server.databases {
			rows = append(rows, rowOf(db))
		}
		return rows, nil
	})
}

func databaseRow(db *Database) []any {
	wait := "NOTHING"
	if len(db.uncaptured) > 0 {
		wait = "REPLICATION"
	}
	return []any{
		db.Name, db.id, db.created, map[string]int{"RESTORING": 1, "OFFLINE": 6}[db.state], db.state, db.cdc, db.Server.report("log_reuse_wait_desc", wait), "FULL",
		db.allowSnapshot, false, false, collationName, db.family, when(db.group != uuid.Nil, db.group), when(db.group != uuid.Nil, db.guid),
		db.Server.report("is_published", false), db.Server.report("delayed_durability", 0), db.Server.report("is_accelerated_database_recovery_on", false),
	}
}

func recoveryRow(db *Database) []any {
	forked, lsn := db.previousFork != uuid.Nil, db.forkPoint
	point := fmt.Sprintf("%d%010d%05d", binary.BigEndian.Uint32(lsn[:]), binary.BigEndian.Uint32(lsn[4:]), binary.BigEndian.Uint16(lsn[8:]))
	return []any{db.id, db.guid, db.family, db.fork, when(forked, db.previousFork), when(forked, decimal.RequireFromString(point))}
}

// logSpace grows with the changes that capture has not read, since the log cannot be reused.
func (db *Database) logSpace() (total, used int) {
	used = 1 << 20
	for _, entry := range db.uncaptured {
		used += pageSize + 512*len(entry.writes)
	}
	return used + 1<<20, used
}

func logSpace(s *session) ([][]any, error) {
	s.requireDatabaseState()
	total, used := s.db.logSpace()
	return [][]any{{s.db.id, total, used, 100 * float64(used) / float64(total)}}, nil
}

func init() {
	addDatabaseView("sys.databases", `name sysname, database_id int, create_date datetime, state tinyint, state_desc nvarchar(60),
		is_cdc_enabled bit, log_reuse_wait_desc nvarchar(60), recovery_model_desc nvarchar(60), snapshot_isolation_state tinyint,
		is_read_committed_snapshot_on bit, is_read_only bit, collation_name sysname, service_broker_guid uniqueidentifier,
		group_database_id uniqueidentifier, replica_id uniqueidentifier, is_published bit, delayed_durability int,
		is_accelerated_database_recovery_on bit`, databaseRow)
	addDatabaseView("sys.database_recovery_status", `database_id int, database_guid uniqueidentifier, family_guid uniqueidentifier,
		recovery_fork_guid uniqueidentifier, first_recovery_fork_guid uniqueidentifier, fork_point_lsn numeric(25,0)`, recoveryRow)
	addView("sys.dm_db_log_space_usage", "database_id int, total_log_size_in_bytes bigint, used_log_space_in_bytes bigint, used_log_space_in_percent real", logSpace)
	addView("sys.database_files", "file_id int, type tinyint, type_desc nvarchar(60), name sysname, size int, max_size int, growth int", func(s *session) ([][]any, error) {
		total, _ := s.db.logSpace()
		return [][]any{{1, 0, "ROWS", s.db.Name, 1024, -1, 128}, {2, 1, "LOG", s.db.Name + "_log", total / pageSize, -1, 128}}, nil
	})
	addProperty("FILEPROPERTY", "int", func(s *session, a []value) any {
		_, used := s.db.logSpace()
		return when(a[0].Str == s.db.Name+"_log" && fold(a[1].Str) == "spaceused", used/pageSize)
	})
	addView("msdb.dbo.restorehistory", "restore_history_id int, restore_date datetime, destination_database_name sysname, restore_type char(1)",
		func(s *session) (rows [][]any, _ error) {
			for i, r := range s.server.restores {
				rows = append(rows, []any{i + 1, r.at, r.database, "D"})
			}
			return rows, nil
		})
	addView("sys.dm_server_services", "servicename nvarchar(256), status int, status_desc nvarchar(256), startup_type int, filename nvarchar(256), is_clustered nvarchar(1)",
		func(s *session) ([][]any, error) {
			s.requireServerState()
			agent := []any{"SQL Server Agent (MSSQLSERVER)", 4, "Running", s.server.report("startup_type", 2), "SQLAGENT.EXE", "N"}
			if s.server.agentStopped {
				agent[1], agent[2] = 1, "Stopped"
			}
			return [][]any{{"SQL Server (MSSQLSERVER)", 4, "Running", 2, "sqlservr.exe", "N"}, agent}, nil
		})
	addView("sys.dm_exec_sessions", "session_id smallint, program_name nvarchar(128)", func(s *session) ([][]any, error) {
		rows := [][]any{{sessionID, s.client.Application}}
		if !s.server.agentStopped && s.allowedOnServer("VIEW SERVER STATE") {
			rows = append(rows, []any{sessionID + 1, "SQLAgent - Generic Refresher"})
		}
		return rows, nil
	})

	addProperty("@@SERVERNAME", "sysname", func(s *session, _ []value) any { return s.server.name })
	addProperty("@@VERSION", "nvarchar(300)", func(*session, []value) any { return "A stand-in for Microsoft SQL Server " + productVersion })
	addProperty("SERVERPROPERTY", "sql_variant", func(s *session, a []value) any {
		return s.server.report(a[0].Str, map[string]any{
			"servername": s.server.name, "machinename": s.server.name, "edition": "Developer Edition (64-bit)", "engineedition": 3,
			"productversion": productVersion, "productmajorversion": "16", "collation": collationName, "ishadrenabled": 1,
		}[fold(a[0].Str)])
	})
	addProperty("DATABASEPROPERTYEX", "sql_variant", func(s *session, a []value) any {
		if db := s.server.databases[fold(a[0].Str)]; db != nil {
			return map[string]any{"status": db.state, "updateability": s.server.report("updateability", "READ_WRITE"), "collation": collationName}[fold(a[1].Str)]
		}
		return nil
	})
	addProperty("DB_ID", "smallint", func(s *session, a []value) any {
		if a[0].IsNull() {
			return s.db.id
		}
		if db := s.server.databases[fold(a[0].Str)]; db != nil {
			return db.id
		}
		return nil
	})
	addProperty("DB_NAME", "sysname", func(s *session, a []value) any {
		for _, db := range s.server.databases {
			if int64(db.id) == a[0].Int {
				return db.Name
			}
		}
		return when(a[0].IsNull(), s.db.Name)
	})
	addProperty("CONNECTIONPROPERTY", "sql_variant", func(s *session, a []value) any {
		return when(fold(a[0].Str) == "auth_scheme", map[bool]string{true: "NTLM", false: "SQL"}[s.client.Windows])
	})
	addView("sys.dm_exec_connections", "session_id int, encrypt_option nvarchar(40)", func(s *session) ([][]any, error) {
		return [][]any{{sessionID, map[bool]string{true: "TRUE", false: "FALSE"}[s.conn.Encrypted]}}, nil
	})
	addProperty("@@SPID", "smallint", func(*session, []value) any { return sessionID })
}

// sessionID is the same for all, since a session sees only itself.
const sessionID = 51
