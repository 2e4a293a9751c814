-- The service's name is in the server's language, and its program's is not. Status 4 is running.
SELECT status
FROM sys.dm_server_services
WHERE UPPER(filename) LIKE N'%SQLAGENT%' OR UPPER(servicename) LIKE N'%AGENT%';
