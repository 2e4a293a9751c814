-- Lets apdex-stream read some tables of one database. Run it as sysadmin; running it again is safe.
--
-- It enables change data capture (CDC) for the database and for the tables listed below, creates a login that
-- can read those tables and their changes and no other data, and adds an Agent job that looks after both.
-- No row is changed.
--
-- With CDC on:
--   * SQL Server Agent must keep running. While its capture job is stopped, the transaction log cannot be
--     truncated, even in the simple recovery model.
--   * Bulk operations are logged in full, so a restructuring or a load of a .dt file needs more log.
--   * TRUNCATE TABLE is refused on these tables, and so is a change of their primary keys.
--   * Delayed durability cannot be turned on.
-- pause.sql lifts all this for a configuration update, and remove.sql for good.

USE {{name .Database}};
{{include "begin.sql"}}

{{include "settings.sql"}}

{{include "checks.sql"}}

{{include "login.sql"}}

-- The login's rights. A restored database keeps its user, who must be tied to this server's login.
IF DATABASE_PRINCIPAL_ID({{text role}}) IS NULL
    CREATE ROLE {{role}};
IF DATABASE_PRINCIPAL_ID(@login) IS NULL
    SET @sql = N'CREATE USER ' + QUOTENAME(@login) + N' FOR LOGIN ' + QUOTENAME(@login) + N';';
ELSE
    SET @sql = N'ALTER USER ' + QUOTENAME(@login) + N' WITH LOGIN = ' + QUOTENAME(@login) + N';';
EXEC (@sql);
SET @sql = N'ALTER ROLE {{role}} ADD MEMBER ' + QUOTENAME(@login) + N';';
EXEC (@sql);
GRANT VIEW DATABASE STATE TO {{role}}; -- the health of the capture job, and the size of the log
GRANT VIEW DEFINITION TO {{role}}; -- names of tables, not their rows: to notice that 1C has replaced one

-- The tables. The list is kept in the database, so that the job serves every domain and every replica.
{{include "unlist.sql"}}
{{- range $i, $t := .Tables}}
EXEC sys.sp_addextendedproperty @name = {{text (print $.Entry $i)}}, @value = {{text $t.Quoted}};
{{- end}}

{{include "database.sql"}}

{{include "job.sql"}}

EXEC (@steps);
IF NOT EXISTS (SELECT 1 FROM cdc.change_tables)
    THROW 50000, N'No table is captured: see the messages above. Run the script again when their cause is gone.', 1;

-- The login reads the retention, to warn before changes expire.
SET @sql = N'IF DATABASE_PRINCIPAL_ID(N' + QUOTENAME(@login, N'''') + N') IS NULL CREATE USER '
    + QUOTENAME(@login) + N' FOR LOGIN ' + QUOTENAME(@login) + N';';
EXEC msdb.sys.sp_executesql @sql;
SET @sql = N'GRANT SELECT ON dbo.cdc_jobs TO ' + QUOTENAME(@login) + N';';
EXEC msdb.sys.sp_executesql @sql;

PRINT N'Finished. In an availability group, run restore-job.sql on the other replicas. apdex-stream doctor checks the result.';
