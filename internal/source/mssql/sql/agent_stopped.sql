SELECT 1 FROM sys.dm_server_services
WHERE UPPER(filename) LIKE N'%SQLAGENT%' AND status <> 4
  AND NOT EXISTS (SELECT 1 FROM sys.dm_exec_sessions WHERE program_name LIKE N'SQLAgent%')
