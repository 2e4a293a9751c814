-- A merge by columns takes less time, and ClickHouse chooses it only for wider tables.
ALTER TABLE measurements {on_cluster} MODIFY SETTING vertical_merge_algorithm_min_columns_to_activate = 1;

ALTER TABLE measurements_changes {on_cluster} MODIFY SETTING vertical_merge_algorithm_min_columns_to_activate = 1
