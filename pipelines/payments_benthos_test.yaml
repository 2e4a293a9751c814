# Run with: apdex-stream test ./pipelines/...
# The events are synthetic, in the form of deploy/debezium/payments-sqlserver.json unless a name says otherwise.
tests:
  - name: an insert is one row with sign 1
    environment: &environment
      PAYMENTS_KAFKA_BROKERS: unused
    input_batch:
      - json_content:
          op: c
          before: null
          after: &row
            _Fld4822RRef: pqy0Lplk6YQR71NA+RmpnQ==
            _Fld4823: '63860127806052'
            _Fld4824: '1'
            _Fld4825: 1724529600000
            _Fld4826: '0.054'
            _Fld4827: '1'
            _Fld4828: '{"КонфВер":"1.0.0.1"}'
            _Fld4829: 1724531006000
            _Fld4831: Кассир
            _Fld4833: AA==
          source: &source
            connector: sqlserver
            table: _InfoRg4821
            ts_ms: 1724531006200
            commit_lsn: '0000002a:00000f30:0004'
            change_lsn: '0000002a:00000f30:0002'
            event_serial_no: 1
    output_batches:
      - - json_contains: &measurement
            domain: payments
            operation_id: f919a99d-5340-11ef-a6ac-b42e9964e984
            started_at: '2024-08-24T20:23:26.052Z'
            session: 1
            recorded_at: '2024-08-24T20:23:26Z'
            duration_ms: 54
            weight: 1
            failed: false
            config_version: 1.0.0.1
          # The name, or its pseudonym under mask_users.
          bloblang: this.user == "Кассир" || this.user.re_match("^user-[0-9a-f]{12}$")
          metadata_equals: {sign: 1, domain: payments, table: measurements}

  - name: a delete is the same row with sign -1, and its tombstone is nothing
    environment: *environment
    input_batch:
      - json_content: {op: d, before: *row, after: null, source: *source}
      - content: ''
        metadata: {kafka_topic: payments.erp.dbo._InfoRg4821}
    output_batches:
      - - json_contains: *measurement
          metadata_equals: {sign: -1}

  - name: an update cancels the old row and adds the new one
    environment: *environment
    input_batch:
      - json_content: {op: u, before: *row, after: {<<: *row, _Fld4826: '3.000'}, source: {<<: *source, event_serial_no: 2}}
    output_batches:
      - - json_contains: *measurement
          metadata_equals: {sign: -1}
        - json_contains: {duration_ms: 3000}
          metadata_equals: {sign: 1}

  - name: a snapshot row has no change_lsn
    environment: *environment
    input_batch:
      - json_content: {op: r, after: *row, source: {<<: *source, snapshot: first, change_lsn: null, event_serial_no: null}}
    output_batches:
      - - json_contains: *measurement
          metadata_equals: {sign: 1}

  - name: a connector left at its default of base64 decimals gives the same row
    environment: *environment
    input_batch:
      - json_content:
          op: c
          after: {<<: *row, _Fld4823: OhSYO7Jk, _Fld4824: AQ==, _Fld4826: Ng==, _Fld4827: AQ==}
          source: *source
    output_batches:
      - - json_contains: *measurement

  - name: a key operation carries its name and target
    environment: *environment
    input_batch:
      - json_content:
          op: c
          after: {_IDRRef: pqy0Lplk6YQR71NA+RmpnQ==, _Description: Оплата картой, _Fld4801: ОплатаКартой, _Fld4804: '0.75'}
          source: {<<: *source, table: _Reference58}
    output_batches:
      - - json_contains: {domain: payments, name: ОплатаКартой, target_ms: 750}
          metadata_equals: {sign: 1, table: operations}

  - name: a heartbeat gives no row
    environment: *environment
    input_batch:
      - json_content: {ts_ms: 1724531006200}
    output_batches: []

  - name: a delete with no before image is flagged, and the next row passes
    environment: *environment
    input_batch:
      - json_content: {op: d, before: null, after: null, source: *source}
      - json_content: {op: c, after: *row, source: *source}
    output_batches:
      - - bloblang: 'error().contains("before")'
        - json_contains: *measurement
          bloblang: '!errored()'
