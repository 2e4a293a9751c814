DECLARE @login sysname = {{text .Login}}; -- DOMAIN\user makes a Windows login, which needs no password
DECLARE @password nvarchar(128) = N''; -- {{if .Password}}leave it empty for the one that init made{{else}}set it for the first run, and do not save it in this file{{end}}
DECLARE @retention_minutes bigint = 10080; -- a reader that is away for longer must take a new snapshot
DECLARE @polling_seconds bigint = 1; -- the capture job's pause between scans of the log
DECLARE @log_limit_mb bigint = 10240; -- how much log a broken capture may hold before CDC is turned off
DECLARE @database sysname = {{text .Database}}, @job sysname = {{text .Job}};
DECLARE @sql nvarchar(max), @status int;
