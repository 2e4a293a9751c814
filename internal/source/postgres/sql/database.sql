SELECT current_database(), clock_timestamp(), pg_is_in_recovery(),
    has_function_privilege('pg_control_system()', 'EXECUTE') AND has_function_privilege('pg_control_checkpoint()', 'EXECUTE')
