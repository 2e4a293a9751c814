INSERT INTO verifications (pipeline, domain, finished_at, outcome, against, period_from, period_to, found, remaining, summary)
SELECT {{text .Pipeline}}, {{text .Domain}}, now64(6), {{text .Outcome}}, {{text .Against}},
    {{with .From}}{{time .}}{{else}}NULL{{end}}, {{with .To}}{{time .}}{{else}}NULL{{end}}, {{.Found}}, {{.Remaining}}, {{text .Summary}}
