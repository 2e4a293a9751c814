-- The login.
IF SUSER_ID(@login) IS NULL
BEGIN
    IF CHARINDEX(N'\', @login) > 0
        SET @sql = N' FROM WINDOWS;';
    ELSE IF @password <> N''
        SET @sql = N' WITH PASSWORD = N' + QUOTENAME(@password, N'''') + N', SID = {{.SID}};';
    ELSE
    {{- if .Password}}
        -- The hash of the password that init made. The password itself is only in secrets.env.
        SET @sql = N' WITH PASSWORD = {{.PasswordHash}} HASHED, SID = {{.SID}};';
    {{- else}}
        THROW 50000, N'Set @password at the top of this script. Nothing was changed.', 1;
    {{- end}}
    SET @sql = N'CREATE LOGIN ' + QUOTENAME(@login) + @sql;
    EXEC (@sql);
END
ELSE
    PRINT N'The login exists, and keeps its password. If that is not the one in secrets.env, correct the file.';
IF SUSER_ID(@login) IS NULL
    THROW 50000, N'The login was not created: see the error above. Nothing was changed.', 1;
