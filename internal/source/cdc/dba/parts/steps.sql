SET NOCOUNT ON;
SET LOCK_TIMEOUT 5000; -- give way to 1C, and try again in a minute
SET DEADLOCK_PRIORITY LOW;

{{include "capture.sql"}}

{{include "watch.sql"}}
