# The payments infobase, read from the topics of a Debezium connector: see deploy/debezium.
input:
  kafka:
    seed_brokers: ['${PAYMENTS_KAFKA_BROKERS}']
    # PREFIX.database.dbo.TABLE from SQL Server, and PREFIX.public.table from PostgreSQL.
    regexp_topics_include:
      - '(?i)^payments\..+\._InfoRg4821(X1)?$'
      - '(?i)^payments\..+\._Reference58(X1)?$'
    consumer_group: apdex-stream-payments

pipeline:
  processors:
    - debezium_to_sign: {}
    - onec_apdex:
        domain: payments
        year_offset: 0
        time_zone: UTC
        # base64_text: true # on PostgreSQL, where Debezium sends 1C's text type as bytes
        measurements:
          table: _InfoRg4821
          operation: _Fld4822RRef
          started_at: _Fld4823
          session: _Fld4824
          duration: _Fld4826
          weight: _Fld4827
          comment: _Fld4828
          recorded_at: _Fld4829
          user: _Fld4831
          failed: _Fld4833
        operations:
          table: _Reference58
          name: _Fld4801
          target: _Fld4804

output:
  clickhouse_collapse:
    migrations: apdex
