SELECT toBool(count() > {{.Rows}}) AS more
FROM (SELECT 1 FROM measurements WHERE domain = {{text .Domain}} AND toDate(started_at) BETWEEN toDate({{time .From}}) AND toDate({{time .To}}) LIMIT {{.Rows}} + 1)
