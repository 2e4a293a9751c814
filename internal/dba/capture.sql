-- The tables to capture. Where an extension has given one an X1 twin, the twin holds the rows.
DECLARE @tables TABLE (position int NOT NULL, schema_name sysname NOT NULL, table_name sysname NOT NULL);
INSERT INTO @tables (position, schema_name, table_name) VALUES
{{- range $i, $t := .Tables}}{{if $i}},{{end}}
    ({{$i}}, {{text $t.Schema}}, {{text $t.Table}})
{{- end}};

DECLARE @position int = 0, @schema sysname, @table sysname, @source int;
DECLARE @instance sysname, @grant nvarchar(max), @result int;
WHILE @position < (SELECT COUNT(*) FROM @tables)
BEGIN
    SELECT @schema = schema_name, @table = table_name FROM @tables WHERE position = @position;
    SET @position = @position + 1;

    -- 1C is copying the table into its NG successor, and will drop it: leave both alone.
    IF OBJECT_ID(QUOTENAME(@schema) + N'.' + QUOTENAME(@table + N'NG')) IS NOT NULL
        OR OBJECT_ID(QUOTENAME(@schema) + N'.' + QUOTENAME(@table + N'X1NG')) IS NOT NULL
    BEGIN
        PRINT N'Skipped while 1C restructures it: ' + @table;
        CONTINUE;
    END;

    IF OBJECT_ID(QUOTENAME(@schema) + N'.' + QUOTENAME(@table + N'X1')) IS NOT NULL
        SET @table = @table + N'X1';
    SET @source = OBJECT_ID(QUOTENAME(@schema) + N'.' + QUOTENAME(@table));
    IF @source IS NULL
    BEGIN
        RAISERROR(N'There is no table %s.%s. Run apdex-stream init with a connection to find the right names.', 16, 1, @schema, @table);
        CONTINUE;
    END;

    -- A capture instance that is already there, perhaps another reader's, is used as it is.
    IF NOT EXISTS (SELECT 1 FROM cdc.change_tables WHERE source_object_id = @source)
    BEGIN
        SET @instance = {{text prefix}} + @table;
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

    -- Change tables first: the reader takes the source table's grant to mean that all is ready.
    SET @instance = N'';
    WHILE 1 = 1
    BEGIN
        SET @instance = (SELECT MIN(capture_instance) FROM cdc.change_tables
            WHERE source_object_id = @source AND capture_instance > @instance);
        IF @instance IS NULL
            BREAK;
        IF NOT EXISTS (SELECT 1 FROM sys.database_permissions
            WHERE class = 1 AND major_id = OBJECT_ID(N'cdc.' + QUOTENAME(@instance + N'_CT'))
                AND grantee_principal_id = DATABASE_PRINCIPAL_ID({{text role}}) AND permission_name = N'SELECT')
        BEGIN
            SET @grant = N'GRANT SELECT ON cdc.' + QUOTENAME(@instance + N'_CT') + N' TO {{role}};';
            EXEC (@grant);
        END;
    END;
    -- A grant takes a schema lock, which 1C would wait behind, so none is repeated.
    IF NOT EXISTS (SELECT 1 FROM sys.database_permissions
        WHERE class = 1 AND major_id = @source
            AND grantee_principal_id = DATABASE_PRINCIPAL_ID({{text role}}) AND permission_name = N'SELECT')
    BEGIN
        SET @grant = N'GRANT SELECT ON ' + QUOTENAME(@schema) + N'.' + QUOTENAME(@table) + N' TO {{role}};';
        EXEC (@grant);
    END;
END;
