-- Gives another server what enable.sql gave the first: the login, and the Agent job that looks after capture.
-- Run it as sysadmin on each of the other replicas of an availability group; running it again is safe.
-- The job does nothing on a secondary. After a failover it adds and starts CDC's own jobs within a minute.

USE master;
{{include "begin.sql"}}

{{include "settings.sql"}}

IF DB_ID(@database) IS NULL
    THROW 50000, N'The database named at the top of this script is not on this server.', 1;

{{include "login.sql"}}

{{include "job.sql"}}

PRINT N'Finished.';
