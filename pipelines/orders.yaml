# The orders infobase, read straight from SQL Server's change tables.
input:
  mssql_cdc:
    dsn: '${ORDERS_MSSQL_DSN}'
    tables: [dbo._InfoRg29771, dbo._Reference105]
    checkpoint_key: orders
    stream_snapshot: true

pipeline:
  processors:
    - debezium_to_sign: {}
    - onec_apdex:
        domain: orders
        year_offset: 2000
        # Days and hours in reports follow this zone.
        time_zone: UTC
        measurements:
          table: _InfoRg29771
          operation: _Fld29772RRef
          started_at: _Fld29773
          session: _Fld29774
          duration: _Fld29776
          weight: _Fld29777
          comment: _Fld29778
          recorded_at: _Fld29779
          user: _Fld29781
          failed: _Fld29783
        operations:
          table: _Reference105
          name: _Fld2001
          target: _Fld2004
        # Measurements stay for ever, also after 1C's clean-up deletes them. To limit that, or to mirror 1C:
        # keep_history: {retention: 3y}
        # keep_history: false

output:
  clickhouse_collapse:
    migrations: apdex
