ALTER TABLE {{.Table}} DELETE WHERE domain = {{text .Domain}} SETTINGS mutations_sync = 1
