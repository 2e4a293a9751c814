-- 1C is at work on the structure while a status is not 100, and while a load has left that table empty.
DECLARE @busy bit = 0, @status_known bit = 0;
IF COL_LENGTH(N'dbo.SchemaStorage', N'Status') IS NOT NULL
BEGIN
    SELECT @busy = 1, @status_known = 1;
    EXEC sys.sp_executesql N'SELECT @busy = CASE WHEN MIN(Status) = 100 AND MAX(Status) = 100 THEN 0 ELSE 1 END FROM dbo.SchemaStorage WITH (NOLOCK);',
        N'@busy bit OUTPUT', @busy = @busy OUTPUT;
    IF @busy = 1
        PRINT N'1C is restructuring or loading the infobase, so no table is touched.';
END;
IF EXISTS (SELECT 1 FROM sys.extended_properties WHERE class = 0 AND name = {{text paused}})
    SET @busy = 1;

DECLARE @readable TABLE (id int NOT NULL);
INSERT INTO @readable (id) VALUES (OBJECT_ID(N'cdc.change_tables')), (OBJECT_ID(N'cdc.captured_columns')),
    (OBJECT_ID(N'cdc.index_columns')), (OBJECT_ID(N'cdc.lsn_time_mapping')), (OBJECT_ID(N'cdc.ddl_history'));
IF @busy = 0 AND OBJECT_ID(N'dbo._YearOffset') IS NOT NULL -- one number, which doctor holds against the pipeline file
    INSERT INTO @readable (id) VALUES (OBJECT_ID(N'dbo._YearOffset'));

-- The tables of all domains are listed in properties of the database.
DECLARE @entry sysname = N'', @schema sysname, @table sysname, @source int, @instance sysname, @result int;
WHILE @busy = 0
BEGIN
    SET @entry = (SELECT MIN(name) FROM sys.extended_properties WHERE class = 0 AND LEFT(name, {{len listed}}) = {{text listed}} AND name > @entry);
    IF @entry IS NULL
        BREAK;
    SELECT @schema = PARSENAME(CONVERT(nvarchar(600), value), 2), @table = PARSENAME(CONVERT(nvarchar(600), value), 1)
    FROM sys.extended_properties WHERE class = 0 AND name = @entry;

    -- With no status to go by, a new NG table says that 1C is copying this one. An old one is left over.
    IF @status_known = 0 AND EXISTS (SELECT 1 FROM sys.tables WHERE schema_id = SCHEMA_ID(@schema)
        AND name IN (@table + N'NG', @table + N'X1NG') AND create_date > DATEADD(hour, -24, GETDATE()))
    BEGIN
        PRINT N'Skipped while 1C restructures it: ' + @table;
        CONTINUE;
    END;

    -- Where an extension has given a table an X1 twin, the twin holds the rows.
    IF LEFT(@table, 1) = N'_' AND OBJECT_ID(QUOTENAME(@schema) + N'.' + QUOTENAME(@table + N'X1')) IS NOT NULL
        SET @table = @table + N'X1';
    SET @source = OBJECT_ID(QUOTENAME(@schema) + N'.' + QUOTENAME(@table));
    IF @source IS NULL
    BEGIN
        RAISERROR(N'There is no table %s.%s. Run apdex-stream init with a connection to find the right names.', 16, 1, @schema, @table);
        CONTINUE;
    END;
    -- 1C fills a table first, and builds its indexes last.
    IF NOT EXISTS (SELECT 1 FROM sys.indexes WHERE object_id = @source AND is_unique = 1)
    BEGIN
        PRINT N'Skipped until it has a unique index: ' + @table;
        CONTINUE;
    END;

    -- The instances of a table that is not tracked record nothing. Dropping them shows readers the gap.
    IF EXISTS (SELECT 1 FROM cdc.change_tables AS c JOIN sys.tables AS t ON t.object_id = c.source_object_id
        WHERE t.object_id = @source AND t.is_tracked_by_cdc = 0)
        EXEC sys.sp_cdc_disable_table @source_schema = @schema, @source_name = @table, @capture_instance = N'all';

    -- A capture instance that is already there, perhaps another reader's, is used as it is.
    IF NOT EXISTS (SELECT 1 FROM cdc.change_tables WHERE source_object_id = @source)
    BEGIN
        SET @instance = {{text prefix}} + LEFT(@table, 80);
        -- An instance outlives its table when that is dropped while CDC's trigger is disabled.
        IF EXISTS (SELECT 1 FROM cdc.change_tables WHERE capture_instance = @instance)
            SET @instance = @instance + N'_' + CONVERT(nvarchar(11), @source);
        -- No index is named, since SQL Server would then refuse to let 1C drop it.
        EXEC @result = sys.sp_cdc_enable_table @source_schema = @schema, @source_name = @table,
            @capture_instance = @instance, @role_name = NULL, @supports_net_changes = 0;
        IF @result <> 0
            CONTINUE;
        PRINT N'Capture enabled: ' + @table;
    END;
    INSERT INTO @readable (id) SELECT object_id FROM cdc.change_tables WHERE source_object_id = @source;
    INSERT INTO @readable (id) VALUES (@source);
END;

-- A grant takes a schema lock, which 1C would wait behind, so none is repeated.
DECLARE @object int, @grant nvarchar(max);
WHILE EXISTS (SELECT 1 FROM @readable)
BEGIN
    SET @object = (SELECT MAX(id) FROM @readable);
    DELETE FROM @readable WHERE id = @object;
    SET @grant = N'GRANT SELECT ON ' + QUOTENAME(OBJECT_SCHEMA_NAME(@object)) + N'.' + QUOTENAME(OBJECT_NAME(@object)) + N' TO {{role}};';
    IF NOT EXISTS (SELECT 1 FROM sys.database_permissions
        WHERE class = 1 AND major_id = @object AND grantee_principal_id = DATABASE_PRINCIPAL_ID({{text role}}) AND permission_name = N'SELECT')
        EXEC (@grant);
END;
