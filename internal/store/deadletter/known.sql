SELECT id, origin, reason, failed_at
FROM dead_letters FINAL
