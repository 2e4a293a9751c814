-- Lets apdex-stream poll one database with SELECT. It works on every edition. Run it as sysadmin; running it
-- again is safe. It creates a login that can only read, and changes no row and no setting.

USE {{name .Database}};
{{include "begin.sql"}}

DECLARE @login sysname = {{text .Login}}; -- DOMAIN\user makes a Windows login, which needs no password
DECLARE @password nvarchar(128) = N''; -- {{if .Password}}leave it empty for the one that init made{{else}}set it for the first run, and do not save it in this file{{end}}
-- When 1C restructures a table it makes a new one, and a right on the old one is lost. So the login may read
-- the whole schema. With 0 it may read only the tables below, and this script must be run after each restructuring.
DECLARE @whole_schema bit = 1;
DECLARE @sql nvarchar(max);

{{include "login.sql"}}

-- A restored database keeps its user, who must be tied to this server's login.
IF DATABASE_PRINCIPAL_ID(@login) IS NULL
    SET @sql = N'CREATE USER ' + QUOTENAME(@login) + N' FOR LOGIN ' + QUOTENAME(@login) + N';';
ELSE
    SET @sql = N'ALTER USER ' + QUOTENAME(@login) + N' WITH LOGIN = ' + QUOTENAME(@login) + N';';
EXEC (@sql);
SET @sql = N'GRANT VIEW DEFINITION TO ' + QUOTENAME(@login) + N';'; -- names of tables: to notice that 1C has replaced one
EXEC (@sql);

IF @whole_schema = 1
    SET @sql = {{text (print "GRANT SELECT ON SCHEMA::" (name (index .Tables 0).Schema) " TO ")}} + QUOTENAME(@login) + N';';
ELSE
    SET @sql = {{text (print "REVOKE SELECT ON SCHEMA::" (name (index .Tables 0).Schema) " FROM ")}} + QUOTENAME(@login) + N';';
{{- range .Tables}}{{range .Candidates}}
IF @whole_schema = 0 AND OBJECT_ID({{text .Quoted}}) IS NOT NULL
    SET @sql = @sql + {{text (print " GRANT SELECT ON " .Quoted " TO ")}} + QUOTENAME(@login) + N';';
{{- end}}{{end}}
EXEC (@sql);

PRINT N'Finished. apdex-stream doctor checks the result.';
