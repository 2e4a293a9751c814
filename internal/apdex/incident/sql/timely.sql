{{/* A row that comes a day after its start is no news, and leaving it out lets the primary key work. */ -}}
domain = {{text .Domain}} AND known >= {{.From}} AND known < {{.To}}
    AND known - toUnixTimestamp(started_at) BETWEEN -3600 AND 86400
    AND toDate(started_at) BETWEEN toDate(toDateTime({{.From}} - 86400, 'UTC')) AND toDate(toDateTime({{.To}} + 3600, 'UTC'))
