SELECT CONVERT(int, SERVERPROPERTY('EngineEdition')),
       CONVERT(nvarchar(128), SERVERPROPERTY('Edition')),
       CONVERT(nvarchar(128), SERVERPROPERTY('ProductVersion')),
       SUSER_SNAME(),
       COALESCE(IS_SRVROLEMEMBER(N'sysadmin'), 0),
       COALESCE(IS_MEMBER(N'db_owner'), 0),
       CONVERT(nvarchar(128), DATABASEPROPERTYEX(DB_NAME(), 'Updateability'));
