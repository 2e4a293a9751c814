# Run with: task test:alerts
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a low score fires once for two processes, after the hold, and only on enough measurements
    interval: 1m
    input_series:
      - {series: 'apdex_score{domain="slow", instance="a"}', values: 0.8x30}
      - {series: 'apdex_score{domain="slow", instance="b"}', values: 0.8x30}
      - {series: 'apdex_measurements{domain="slow", zone="satisfied", instance="a"}', values: 80x30}
      - {series: 'apdex_measurements{domain="slow", zone="frustrated", instance="a"}', values: 20x30}
      - {series: 'apdex_score{domain="few", instance="a"}', values: 0x30}
      - {series: 'apdex_measurements{domain="few", zone="frustrated", instance="a"}', values: 99x30}
      - {series: 'apdex_measurements{domain="few", zone="frustrated", instance="b"}', values: 99x30}
      - {series: 'apdex_score{domain="late_clients"}', values: 0.5x6 0.95x24}
      - {series: 'apdex_measurements{domain="late_clients", zone="satisfied"}', values: 500x30}
      - {series: 'apdex_score{domain="at_the_floor"}', values: 0.85x30}
      - {series: 'apdex_measurements{domain="at_the_floor", zone="satisfied"}', values: 500x30}
    alert_rule_test:
      - {alertname: ApdexLow, eval_time: 9m}
      - alertname: ApdexLow
        eval_time: 10m
        exp_alerts:
          - exp_labels: {domain: slow, severity: critical}
            exp_annotations: {summary: 'APDEX of slow is 0.800, under 0.85'}

  - name: a slow operation fires, and a rare one does not
    interval: 1m
    input_series:
      - {series: 'apdex_operation_score{domain="orders", operation="Проведение", operation_id="1"}', values: 0.5x30}
      - {series: 'apdex_operation_measurements{domain="orders", operation="Проведение", operation_id="1", zone="tolerating"}', values: 30x30}
      - {series: 'apdex_operation_score{domain="orders", operation="Отчёт", operation_id="2"}', values: 0.5x30}
      - {series: 'apdex_operation_measurements{domain="orders", operation="Отчёт", operation_id="2", zone="tolerating"}', values: 29x30}
    alert_rule_test:
      - {alertname: ApdexOperationLow, eval_time: 9m}
      - alertname: ApdexOperationLow
        eval_time: 10m
        exp_alerts:
          - exp_labels: {domain: orders, operation: Проведение, operation_id: '1', severity: warning}
            exp_annotations: {summary: 'APDEX of Проведение in orders is 0.500, under 0.7'}

  - name: silence fires unless the same hour was quiet a week ago, and always after three days
    interval: 5m
    input_series:
      - {series: 'apdex_stream_newest_measurement_age_seconds{domain="busy"}', values: 10x2015 2000x5}
      - {series: 'apdex_measurements{domain="busy", zone="satisfied"}', values: 500x5}
      - {series: 'apdex_stream_newest_measurement_age_seconds{domain="night"}', values: 10x2015 2000x5}
      - {series: 'apdex_measurements{domain="night", zone="satisfied"}', values: 3x5}
      - {series: 'apdex_stream_newest_measurement_age_seconds{domain="dead"}', values: 10x2015 300000x5}
      - {series: 'apdex_measurements{domain="dead", zone="satisfied"}', values: 0x5}
      - {series: 'apdex_stream_newest_measurement_age_seconds{domain="new"}', values: 10x2015 2000x5}
    alert_rule_test:
      - {alertname: ApdexNoData, eval_time: 1w}
      - alertname: ApdexNoData
        eval_time: 1w15m
        exp_alerts:
          - exp_labels: {domain: busy, severity: warning}
            exp_annotations: {summary: busy has had no new measurements for over 30 minutes}
          - exp_labels: {domain: dead, severity: warning}
            exp_annotations: {summary: dead has had no new measurements for over 30 minutes}
          - exp_labels: {domain: new, severity: warning}
            exp_annotations: {summary: new has had no new measurements for over 30 minutes}

  - name: counters fire for an hour, also when first seen above zero
    interval: 1m
    input_series:
      - {series: 'apdex_stream_gaps_total{domain="running"}', values: 0x70 1x80}
      - {series: 'apdex_stream_gaps_total{domain="started"}', values: _x70 1x80}
      - {series: 'apdex_stream_gaps_total{domain="fine"}', values: 0x150}
      - {series: 'apdex_stream_rewound_events_total{pipeline="payments"}', values: 0x70 5x80}
    alert_rule_test:
      - {alertname: ApdexStreamGap, eval_time: 69m}
      - alertname: ApdexStreamGap
        eval_time: 75m
        exp_alerts:
          - exp_labels: {domain: running, severity: warning}
            exp_annotations: {summary: Changes of running were gone from the source before they were read}
          - exp_labels: {domain: started, severity: warning}
            exp_annotations: {summary: Changes of started were gone from the source before they were read}
      - {alertname: ApdexStreamGap, eval_time: 140m}
      - {alertname: ApdexStreamPositionsFell, eval_time: 69m}
      - alertname: ApdexStreamPositionsFell
        eval_time: 75m
        exp_alerts:
          - exp_labels: {pipeline: payments, severity: critical}
            exp_annotations: {summary: 'The LSNs that payments reads have fallen, as after a restore'}

  - name: a healthy half hour is quiet, and each fault after it fires its alert
    interval: 1m
    input_series:
      - {series: 'up{job="apdex-stream", instance="a"}', values: 1x30 0x30}
      - {series: 'up{job="other", instance="b"}', values: 0x60}
      - {series: 'apdex_stream_pipeline_failed{pipeline="orders", instance="a"}', values: 0x30 1x30}
      - {series: 'apdex_stream_pipeline_reload_failed{pipeline="orders", instance="a"}', values: 0x30 1x30}
      - {series: 'apdex_stream_clickhouse_readable{instance="a"}', values: 1x10 0x2 1x17 0x30}
      - {series: 'apdex_stream_waiting{domain="orders"}', values: 0x30 1x30}
      - {series: 'apdex_stream_source_lag_seconds{domain="orders"}', values: 0x10 900x5 300x14 600x30}
      - {series: 'apdex_stream_capture_stopped{domain="orders"}', values: 0x30 1x30}
      - {series: 'apdex_stream_source_log_growing{domain="orders"}', values: 0x30 1x30}
      - {series: 'apdex_stream_retention_used_ratio{domain="orders"}', values: 0.7x30 0.8x30}
      - {series: 'apdex_stream_sweep_held{domain="orders"}', values: 0x30 1x30}
      - {series: 'apdex_stream_dead_letters_stored{pipeline="orders"}', values: _x30 3x30}
      - {series: 'apdex_stream_verify_status{domain="orders"}', values: 0x30 1x30}
      - {series: 'apdex_stream_verify_status{domain="payments"}', values: 0x30 2x30}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[30m])', eval_time: 30m}
    alert_rule_test:
      - alertname: ApdexStreamDown
        eval_time: 50m
        exp_alerts:
          - exp_labels: {job: apdex-stream, instance: a, severity: critical}
            exp_annotations: {summary: 'apdex-stream at a does not answer'}
      - alertname: ApdexStreamPipelineFailed
        eval_time: 50m
        exp_alerts:
          - exp_labels: {pipeline: orders, instance: a, severity: critical}
            exp_annotations: {summary: 'The pipeline orders has stopped and waits for a fix'}
      - alertname: ApdexStreamReloadFailed
        eval_time: 50m
        exp_alerts:
          - exp_labels: {pipeline: orders, instance: a, severity: warning}
            exp_annotations: {summary: 'An edit of the pipeline orders was refused, and its last good version runs on'}
      - alertname: ApdexStreamClickHouseDown
        eval_time: 50m
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations: {summary: 'a cannot read ClickHouse'}
      - alertname: ApdexStreamSourceWaiting
        eval_time: 50m
        exp_alerts:
          - exp_labels: {domain: orders, severity: critical}
            exp_annotations: {summary: 'orders waits for its source: a server, a table or its capture'}
      - alertname: ApdexStreamLag
        eval_time: 50m
        exp_alerts:
          - exp_labels: {domain: orders, severity: warning}
            exp_annotations: {summary: 'orders is 10m 0s behind its source'}
      - alertname: ApdexStreamCaptureStopped
        eval_time: 50m
        exp_alerts:
          - exp_labels: {domain: orders, severity: critical}
            exp_annotations: {summary: 'SQL Server has stopped capturing changes for orders'}
      - alertname: ApdexStreamSourceLogGrowing
        eval_time: 50m
        exp_alerts:
          - exp_labels: {domain: orders, severity: critical}
            exp_annotations: {summary: 'The transaction log behind orders grows while it waits for capture'}
      - alertname: ApdexStreamRetentionRunningOut
        eval_time: 50m
        exp_alerts:
          - exp_labels: {domain: orders, severity: warning}
            exp_annotations: {summary: 'The checkpoint of orders has used 80% of CDC retention'}
      - alertname: ApdexStreamSweepHeld
        eval_time: 50m
        exp_alerts:
          - exp_labels: {domain: orders, severity: warning}
            exp_annotations: {summary: 'A source table of orders is empty, and its stored rows were kept'}
      - alertname: ApdexStreamDeadLetters
        eval_time: 50m
        exp_alerts:
          - exp_labels: {pipeline: orders, severity: warning}
            exp_annotations: {summary: 'orders has 3 events that could not be stored'}
      - alertname: ApdexStreamVerifyFailed
        eval_time: 50m
        exp_alerts:
          - exp_labels: {domain: orders, severity: warning}
            exp_annotations: {summary: 'The last verification of orders found differences'}
          - exp_labels: {domain: payments, severity: warning}
            exp_annotations: {summary: 'The last verification of payments could not tell'}

  - name: a doubt fires once for two processes, and one that is soon healed does not
    interval: 1m
    input_series:
      - {series: 'apdex_stream_in_doubt{domain="orders", kind="damage", instance="a"}', values: 1x20}
      - {series: 'apdex_stream_in_doubt{domain="orders", kind="damage", instance="b"}', values: 1x20}
      - {series: 'apdex_stream_in_doubt{domain="payments", kind="move"}', values: 1x10 stale}
    alert_rule_test:
      - alertname: ApdexStreamInDoubt
        eval_time: 15m
        exp_alerts:
          - exp_labels: {domain: orders, kind: damage, severity: critical}
            exp_annotations: {summary: 'The figures of orders are in doubt (damage)'}
