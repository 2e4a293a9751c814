DECLARE @entry sysname;
WHILE 1 = 1
BEGIN
    SET @entry = (SELECT MIN(name) FROM sys.extended_properties WHERE class = 0 AND LEFT(name, LEN({{text .Entry}})) = {{text .Entry}});
    IF @entry IS NULL
        BREAK;
    EXEC @status = sys.sp_dropextendedproperty @name = @entry;
    IF @status <> 0
        THROW 50000, N'The list of tables was not changed: see the error above.', 1;
END;
