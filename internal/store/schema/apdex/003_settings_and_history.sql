-- What each pipeline file says about scoring. A row is added whenever that changes.
CREATE TABLE IF NOT EXISTS domain_settings {on_cluster} (
    domain String,
    changed_at DateTime64(6, 'UTC') DEFAULT now64(6),
    time_zone String,
    -- The zone's offset from UTC and when it took effect, since ClickHouse takes one zone a query.
    offset_since Array(UInt32),
    offset_seconds Array(Int32),
    profile String,
    errors_frustrate Bool,
    override_operation Array(String),
    override_name Array(String),
    override_target_ms Array(Int64),
    retention_seconds Int64,
    retired Bool
) ENGINE = {replicated}MergeTree
ORDER BY (domain, changed_at)
SETTINGS {durable};

-- The logs expire, so the changes that decide a target are copied from them to tables that do not.
CREATE TABLE IF NOT EXISTS operations_history {on_cluster} (
    domain String,
    operation_id UUID,
    version String,
    changed_at DateTime64(3, 'UTC'),
    name String,
    title String,
    target_ms Int64,
    priority Int64,
    per_unit Bool
) ENGINE = {replicated}ReplacingMergeTree
ORDER BY (domain, operation_id, version)
SETTINGS {durable};

-- Deletes are left out: measurements that outlive a catalog item keep its name and last target.
CREATE MATERIALIZED VIEW IF NOT EXISTS operations_history_feed {on_cluster} TO operations_history AS
SELECT domain, operation_id, _version AS version, _source_time AS changed_at, name, title, target_ms, priority, per_unit
FROM operations_changes
WHERE sign > 0;

CREATE TABLE IF NOT EXISTS profiles_history {on_cluster} (
    domain String,
    profile_id UUID,
    version String,
    changed_at DateTime64(3, 'UTC'),
    name String
) ENGINE = {replicated}ReplacingMergeTree
ORDER BY (domain, profile_id, version)
SETTINGS {durable};

CREATE MATERIALIZED VIEW IF NOT EXISTS profiles_history_feed {on_cluster} TO profiles_history AS
SELECT domain, profile_id, _version AS version, _source_time AS changed_at, name
FROM profiles_changes
WHERE sign > 0;

CREATE TABLE IF NOT EXISTS profile_operations_history {on_cluster} (
    domain String,
    profile_id UUID,
    line Int64,
    operation_id UUID,
    version String,
    changed_at DateTime64(3, 'UTC'),
    present Bool,
    target_ms Int64,
    priority Int64
) ENGINE = {replicated}ReplacingMergeTree
ORDER BY (domain, profile_id, line, operation_id, version)
SETTINGS {durable};

CREATE MATERIALIZED VIEW IF NOT EXISTS profile_operations_history_feed {on_cluster} TO profile_operations_history AS
SELECT domain, profile_id, line, operation_id, _version AS version, _source_time AS changed_at,
    sign > 0 AS present, target_ms, priority
FROM profile_operations_changes;
