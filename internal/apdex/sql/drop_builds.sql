ALTER TABLE measurement_totals DELETE WHERE build IN {{list .}} SETTINGS mutations_sync = 1
