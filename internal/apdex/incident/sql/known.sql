{{/* When a row became known. A register that keeps no time of writing gives the end of the measurement. */ -}}
toInt64(if(recorded_at < started_at - INTERVAL 1 DAY, toUnixTimestamp(started_at) + intDiv(duration_ms, 1000), toUnixTimestamp(recorded_at))) AS known
