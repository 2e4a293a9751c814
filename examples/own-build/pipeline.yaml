# Stores one invented measurement: CLICKHOUSE_DSN=local:data go run . run pipeline.yaml
http:
  enabled: false

input:
  generate:
    count: 1
    mapping: |
      root.op = "c"
      root.source = {"connector": "sqlserver", "table": "_InfoRg1", "ts_ms": 1768473001000, "commit_lsn": "0000002a:00000f30:0004", "change_lsn": "0000002a:00000f30:0002", "event_serial_no": 1}
      root.after = {"_Fld1RRef": "AQIDBAUGBwgJCgsMDQ4PEA==", "_Fld2": "63904069798500", "_Fld3": "42", "_Fld4": "2.345", "_Fld5": 1768473001000}

pipeline:
  processors:
    - debezium_to_sign: {}
    - onec_apdex:
        domain: example
        year_offset: 0
        measurements: {table: _InfoRg1, operation: _Fld1RRef, started_at: _Fld2, session: _Fld3, duration: _Fld4, recorded_at: _Fld5}

output:
  clickhouse_collapse:
    migrations: apdex
