-- What would make CDC fail, or harm 1C.
DECLARE @engine int = CONVERT(int, SERVERPROPERTY('EngineEdition'));
DECLARE @version nvarchar(128) = CONVERT(nvarchar(128), SERVERPROPERTY('ProductVersion'));
DECLARE @major int = CONVERT(int, PARSENAME(@version, 4)), @build int = CONVERT(int, PARSENAME(@version, 2));
IF @engine = 4 OR CONVERT(nvarchar(128), SERVERPROPERTY('Edition')) LIKE N'Web%'
    THROW 50000, N'The Express and Web editions have no change data capture. Nothing was changed.', 1;
IF @engine = 2 AND (@major < 13 OR @major = 13 AND @build < 4001)
    THROW 50000, N'Standard edition has change data capture from 2016 SP1 on: upgrade the server. Nothing was changed.', 1;
-- Older servers lack these two columns.
IF @major >= 12
    EXEC (N'IF EXISTS (SELECT 1 FROM sys.databases WHERE database_id = DB_ID() AND delayed_durability <> 0)
        THROW 50000, N''CDC cannot be on beside delayed durability (error 22891). If 1C can do without it: ALTER DATABASE CURRENT SET DELAYED_DURABILITY = DISABLED. Nothing was changed.'', 1;');
IF @major = 15 AND @engine <> 8
    EXEC (N'IF EXISTS (SELECT 1 FROM sys.databases WHERE database_id = DB_ID() AND is_accelerated_database_recovery_on = 1)
        THROW 50000, N''SQL Server 2019 does not support CDC beside accelerated database recovery: turn that off, or upgrade. Nothing was changed.'', 1;');
-- Status 4 is running, and start modes 3 and 4 are manual and disabled. A cluster starts its Agent itself.
IF NOT EXISTS (SELECT 1 FROM sys.dm_server_services WHERE UPPER(filename) LIKE N'%SQLAGENT%' AND status = 4)
    AND NOT EXISTS (SELECT 1 FROM sys.dm_exec_sessions WHERE program_name LIKE N'SQLAgent%')
    THROW 50000, N'SQL Server Agent is not running, so with CDC on the transaction log would grow until 1C stops. Start it. Nothing was changed.', 1;
IF EXISTS (SELECT 1 FROM sys.dm_server_services WHERE UPPER(filename) LIKE N'%SQLAGENT%.EXE%' AND startup_type IN (3, 4) AND is_clustered = N'N')
    AND @@VERSION NOT LIKE N'%Linux%'
    THROW 50000, N'SQL Server Agent would not start after a reboot, and the transaction log would then grow until 1C stops. Set its start mode to Automatic. Nothing was changed.', 1;
IF EXISTS (SELECT 1 FROM msdb.dbo.sysjobs WHERE name = @job AND enabled = 0)
    AND EXISTS (SELECT 1 FROM sys.databases WHERE database_id = DB_ID() AND is_cdc_enabled = 1)
    THROW 50000, N'The Agent job of apdex-stream is disabled while CDC is on. If free-log.sql did not finish, run it again; otherwise enable the job. Nothing was changed.', 1;
