CREATE TABLE IF NOT EXISTS doubts {on_cluster}
(
    domain     String,
    kind       String COMMENT 'A short word for the cause. A domain has one doubt of each kind',
    cause      String COMMENT 'Why the tables of the domain may differ from its source',
    fix        String COMMENT 'The command that mends it',
    lasting    Bool COMMENT 'What is lost is not in the source either, so a check against the source says nothing of it',
    cleared    Bool,
    updated_at DateTime64(6, 'UTC') DEFAULT now64(6)
)
ENGINE = {replicated}ReplacingMergeTree(updated_at)
ORDER BY (domain, kind)
SETTINGS {durable};
