CREATE TABLE IF NOT EXISTS lost_parts {on_cluster}
(
    domain    String COMMENT 'A domain that may have had rows in the part, or else the name of a table of your own',
    table     String,
    part      String COMMENT 'Its name in system.detached_parts, and when it was detached',
    partition String,
    healed    UInt8 COMMENT 'All that can be done has been done'
)
ENGINE = {replicated}ReplacingMergeTree(healed)
ORDER BY (domain, table, part)
SETTINGS {durable};
