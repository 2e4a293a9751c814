-- The keep_history.older_than that is in force, so that no edit of a file gives kept history up by itself.
ALTER TABLE domain_settings {on_cluster} ADD COLUMN IF NOT EXISTS keep_seconds Int64 COMMENT 'Zero for a mirror';

-- Each domain's settings as they stand.
CREATE OR REPLACE VIEW domains {on_cluster} AS
SELECT * FROM domain_settings ORDER BY domain, changed_at DESC LIMIT 1 BY domain;
