SELECT system_identifier::text, timeline_id::text FROM pg_control_system(), pg_control_checkpoint()
