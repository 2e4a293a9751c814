# Each alert has an entry under its own name in docs/runbook.md.
# Every process exports the figures of all domains in its ClickHouse, so rules fold them with max.
groups:
  - name: apdex
    rules:
      # Client rows arrive up to 5 minutes late, and until they do a score is that of the server's
      # rows alone. The hold is two such delays.
      - alert: ApdexLow
        expr: |
          max by (domain) (apdex_score) < 0.85
          and sum by (domain) (max by (domain, zone) (apdex_measurements)) >= 100
        for: 10m
        keep_firing_for: 5m
        labels: {severity: critical}
        annotations:
          summary: 'APDEX of {{ $labels.domain }} is {{ printf "%.3f" $value }}, under 0.85'

      - alert: ApdexOperationLow
        expr: |
          max by (domain, operation, operation_id) (apdex_operation_score) < 0.7
          and on (domain, operation_id)
          sum by (domain, operation_id) (max by (domain, operation_id, zone) (apdex_operation_measurements)) >= 30
        for: 10m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'APDEX of {{ $labels.operation }} in {{ $labels.domain }} is {{ printf "%.3f" $value }}, under 0.7'

      # Silence is normal at an hour that was quiet a week ago too, but not for three days.
      - alert: ApdexNoData
        expr: |
          (
            min by (domain) (apdex_stream_newest_measurement_age_seconds) > 1800
            unless sum by (domain) (max by (domain, zone) (apdex_measurements offset 1w)) < 100
          )
          or min by (domain) (apdex_stream_newest_measurement_age_seconds) > 3 * 86400
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.domain }} has had no new measurements for over 30 minutes'

  - name: apdex-stream
    rules:
      - alert: ApdexStreamDown
        expr: up{job="apdex-stream"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: 'apdex-stream at {{ $labels.instance }} does not answer'

      - alert: ApdexStreamPipelineFailed
        expr: max by (pipeline, instance) (apdex_stream_pipeline_failed) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: 'The pipeline {{ $labels.pipeline }} has stopped and waits for a fix'

      - alert: ApdexStreamReloadFailed
        expr: max by (pipeline, instance) (apdex_stream_pipeline_reload_failed) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'An edit of the pipeline {{ $labels.pipeline }} was refused, and its last good version runs on'

      - alert: ApdexStreamClickHouseDown
        expr: max by (instance) (apdex_stream_clickhouse_readable) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} cannot read ClickHouse'

      - alert: ApdexStreamSourceWaiting
        expr: max by (domain) (apdex_stream_waiting) == 1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.domain }} waits for its source: a server, a table or its capture'

      - alert: ApdexStreamLag
        expr: max by (domain) (apdex_stream_source_lag_seconds) > 300
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.domain }} is {{ humanizeDuration $value }} behind its source'

      - alert: ApdexStreamCaptureStopped
        expr: max by (domain) (apdex_stream_capture_stopped) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: 'SQL Server has stopped capturing changes for {{ $labels.domain }}'

      - alert: ApdexStreamSourceLogGrowing
        expr: max by (domain) (apdex_stream_source_log_growing) == 1
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: 'The transaction log behind {{ $labels.domain }} grows while it waits for capture'

      - alert: ApdexStreamRetentionRunningOut
        expr: max by (domain) (apdex_stream_retention_used_ratio) >= 0.75
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'The checkpoint of {{ $labels.domain }} has used {{ humanizePercentage $value }} of CDC retention'

      # increase() misses a counter that is first seen above zero, as after a gap found at start-up.
      - alert: ApdexStreamGap
        expr: |
          sum by (domain) (
            increase(apdex_stream_gaps_total[1h]) > 0
            or (apdex_stream_gaps_total > 0 unless apdex_stream_gaps_total offset 1h)
          )
        labels: {severity: warning}
        annotations:
          summary: 'Changes of {{ $labels.domain }} were gone from the source before they were read'

      - alert: ApdexStreamSweepHeld
        expr: max by (domain) (apdex_stream_sweep_held) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'A source table of {{ $labels.domain }} is empty, and its stored rows were kept'

      - alert: ApdexStreamPositionsFell
        expr: |
          sum by (pipeline) (
            increase(apdex_stream_rewound_events_total[1h]) > 0
            or (apdex_stream_rewound_events_total > 0 unless apdex_stream_rewound_events_total offset 1h)
          )
        labels: {severity: critical}
        annotations:
          summary: 'The LSNs that {{ $labels.pipeline }} reads have fallen, as after a restore'

      - alert: ApdexStreamDeadLetters
        expr: max by (pipeline) (apdex_stream_dead_letters_stored) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.pipeline }} has {{ $value }} events that could not be stored'

      - alert: ApdexStreamVerifyFailed
        expr: max by (domain) (apdex_stream_verify_status) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'The last verification of {{ $labels.domain }} {{ if eq $value 1.0 }}found differences{{ else }}could not tell{{ end }}'

      - alert: ApdexStreamInDoubt
        expr: max by (domain, kind) (apdex_stream_in_doubt) == 1
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: 'The figures of {{ $labels.domain }} are in doubt ({{ $labels.kind }})'
