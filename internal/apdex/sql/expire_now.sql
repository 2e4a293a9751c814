{{template "expire.sql" .}} SETTINGS mutations_sync = 1
