ALTER TABLE pipeline_health {on_cluster}
    ADD COLUMN IF NOT EXISTS state_since DateTime64(6, 'UTC') DEFAULT updated_at COMMENT 'When the state began';
