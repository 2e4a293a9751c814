INSERT INTO domain_settings (domain, time_zone, offset_since, offset_seconds, profile, errors_frustrate,
    override_operation, override_name, override_target_ms, retention_seconds, keep_seconds, retired)
SELECT {{text .Domain}}, {{text .TimeZone}}, {{list .OffsetSince}}, {{list .OffsetSeconds}}, {{text .Profile}}, {{.ErrorsFrustrate}},
    {{list .Operations}}, {{list .Names}}, {{list .TargetsMS}}, {{.RetentionSeconds}}, {{.KeepSeconds}}, false
