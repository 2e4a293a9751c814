# Run with: apdex-stream test ./pipelines/...
# The events are synthetic, in the form that mssql_cdc emits. Dates carry the year offset of 2000.
tests:
  - name: an insert is one row with sign 1
    environment: &environment
      ORDERS_MSSQL_DSN: unused
    input_batch:
      - json_content:
          op: c
          before: null
          after: &row
            _Fld29772RRef: pqy0Lplk6YQR71NA+RmpnQ==
            _Fld29773: '63860127806052'
            _Fld29774: '1'
            _Fld29776: '0.054'
            _Fld29777: '1'
            _Fld29778: '{"Разд":[0],"КонфВер":"1.0.0.1","Конф":"Учебная конфигурация","Платф":"8.3.24.1624"}'
            _Fld29779: '4024-08-24T20:23:26Z'
            _Fld29781: Администратор
            _Fld29783: AA==
          source: &source
            table: _InfoRg29771
            ts_ms: 1724531006200
            commit_lsn: '0000002a:00000f30:0004'
            change_lsn: '0000002a:00000f30:0002'
            command_id: 1
            event_serial_no: 1
    output_batches:
      - - json_contains: &measurement
            domain: orders
            operation_id: f919a99d-5340-11ef-a6ac-b42e9964e984
            started_at: '2024-08-24T20:23:26.052Z'
            session: 1
            recorded_at: '2024-08-24T20:23:26Z'
            duration_ms: 54
            weight: 1
            failed: false
            comment: '{"Разд":[0],"КонфВер":"1.0.0.1","Конф":"Учебная конфигурация","Платф":"8.3.24.1624"}'
            platform_version: 8.3.24.1624
            config_name: Учебная конфигурация
            config_version: 1.0.0.1
            client: ''
          # The name, or its pseudonym under mask_users.
          bloblang: this.user == "Администратор" || this.user.re_match("^user-[0-9a-f]{12}$")
          metadata_equals: {sign: 1, domain: orders, table: measurements, source_table: _InfoRg29771}

  - name: a delete is the same row with sign -1
    environment: *environment
    input_batch:
      - json_content: {op: d, before: *row, after: null, source: *source}
    output_batches:
      - - json_contains: *measurement
          metadata_equals: {sign: -1}

  - name: an update cancels the old row and adds the new one
    environment: *environment
    input_batch:
      - json_content:
          op: u
          before: *row
          after: {<<: *row, _Fld29776: '12.500', _Fld29783: AQ==}
          source: *source
    output_batches:
      - - json_contains: *measurement
          metadata_equals: {sign: -1}
        - json_contains: {duration_ms: 12500, failed: true}
          metadata_equals: {sign: 1}

  - name: a snapshot row outranks the changes of its LSN
    environment: *environment
    input_batch:
      - json_content:
          op: r
          after: *row
          source: {table: _InfoRg29771, commit_lsn: '0000002a:00000f30:0004', run: 1}
    output_batches:
      - - json_contains: *measurement
          metadata_equals: {sign: 1, version: 00000000002a00000f300004s00000000000000011}

  - name: a key operation carries its name and target
    environment: *environment
    input_batch:
      - json_content:
          op: c
          after: {_IDRRef: pqy0Lplk6YQR71NA+RmpnQ==, _Description: Проведение заказа, _Fld2001: ПроведениеЗаказа, _Fld2004: '2.50'}
          source: {<<: *source, table: _Reference105}
    output_batches:
      - - json_contains: {operation_id: f919a99d-5340-11ef-a6ac-b42e9964e984, name: ПроведениеЗаказа, target_ms: 2500}
          metadata_equals: {sign: 1, table: operations}

  - name: a tombstone gives no row
    environment: *environment
    input_batch:
      - content: ''
    output_batches: []

  - name: a bad row is flagged with its cause, and the next one passes
    environment: *environment
    input_batch:
      - json_content: {op: c, after: {<<: *row, _Fld29776: slow}, source: *source}
      - json_content: {op: c, after: *row, source: *source}
    output_batches:
      - - bloblang: 'error().contains("_Fld29776 (measurements.duration): \"slow\" is not a decimal number")'
        - json_contains: *measurement
          bloblang: '!errored()'
