CREATE TABLE IF NOT EXISTS incident_versions {on_cluster}
(
    domain     String,
    id         String,
    started_at DateTime('UTC'),
    ends_at    DateTime('UTC') COMMENT 'The end, or the last slow measurement while it goes on',
    incident   String COMMENT 'JSON, as `incidents --format json` prints it. Empty once it is withdrawn',
    updated_at DateTime64(6, 'UTC') DEFAULT now64(6)
)
ENGINE = {replicated}ReplacingMergeTree(updated_at)
ORDER BY (domain, id)
SETTINGS {durable}, old_parts_lifetime = 60;

CREATE OR REPLACE VIEW incidents {on_cluster} AS
SELECT domain, id, started_at, parseDateTimeBestEffortOrNull(JSONExtractString(incident, 'detected_at'), 'UTC') AS detected_at,
    if(JSONExtractString(incident, 'outcome') = '', NULL, ends_at) AS ended_at, ends_at AS last_slow_at,
    JSONExtract(incident, 'operations', 'Array(String)') AS operations,
    JSONExtractString(incident, 'cause', 'by') AS cause_by, JSONExtractString(incident, 'cause', 'value') AS cause,
    JSONExtractFloat(incident, 'slowdown') AS slowdown, JSONExtractInt(incident, 'count') AS count,
    JSONExtractFloat(incident, 'apdex_usual') AS apdex_usual, JSONExtractFloat(incident, 'apdex') AS apdex
FROM incident_versions FINAL
WHERE incident != '';
