# A template for Zabbix 6.0 and later. Import it, link it to a host, and set {$APDEX.URL} there.
zabbix_export:
  version: '6.0'
  groups:
    - {uuid: a571c0d144b14fd4a87a9d9b2aa9fcd6, name: Templates/Applications}
  templates:
    - uuid: 76aff4aa76f845f180dd602136d9e86e
      template: apdex-stream by HTTP
      name: apdex-stream by HTTP
      description: APDEX, incidents and the pipelines of apdex-stream, from one request to /metrics.
      groups:
        - name: Templates/Applications
      macros:
        - {macro: '{$APDEX.URL}', value: 'http://127.0.0.1:4195', description: The address of the page.}
        - {macro: '{$APDEX.USER}', value: admin}
        - {macro: '{$APDEX.PASSWORD}', type: SECRET_TEXT, description: 'http.password, if it is set.'}
        - {macro: '{$APDEX.SCORE.MIN}', value: '0.85', description: A domain's lowest good score.}
        - {macro: '{$APDEX.LAG.MAX}', value: 5m}
        - {macro: '{$APDEX.SILENCE.MAX}', value: 3d, description: 'How long a domain may have no measurements. Lower it for one that works every day.'}
      items:
        - uuid: faa5c84b00dd4f7f83d8b68bcc0728e0
          name: Metrics
          type: HTTP_AGENT
          key: apdex.metrics
          url: '{$APDEX.URL}/metrics'
          authtype: BASIC
          username: '{$APDEX.USER}'
          password: '{$APDEX.PASSWORD}'
          timeout: 15s
          value_type: TEXT
          history: '0'
          trends: '0'
        - uuid: 9b269c14be18426daec3c621813c7f09
          name: 'ClickHouse can be read'
          type: DEPENDENT
          key: 'apdex.clickhouse.readable'
          delay: '0'
          value_type: FLOAT
          master_item: {key: apdex.metrics}
          preprocessing:
            - type: PROMETHEUS_PATTERN
              parameters: ['apdex_stream_clickhouse_readable', function, max]
              error_handler: DISCARD_VALUE
          triggers:
            - uuid: f36df89d504e4b418abf095dd9483cef
              name: 'apdex-stream does not answer'
              expression: 'nodata(/apdex-stream by HTTP/apdex.clickhouse.readable,5m)=1'
              priority: HIGH
            - uuid: 833aa02ab3204c83ba2b96a770e94fa6
              name: 'apdex-stream cannot read ClickHouse'
              expression: 'max(/apdex-stream by HTTP/apdex.clickhouse.readable,5m)=0'
              priority: HIGH
      discovery_rules:
        - uuid: 4b824c0db5a14011a0a0f285979be1f1
          name: Domains
          type: DEPENDENT
          key: apdex.domains
          delay: '0'
          master_item: {key: apdex.metrics}
          preprocessing:
            - type: PROMETHEUS_TO_JSON
              parameters: [apdex_stream_newest_measurement_age_seconds]
          lld_macro_paths:
            - {lld_macro: '{#DOMAIN}', path: $.labels.domain}
          item_prototypes:
            - uuid: 7c351785b4ca4df398d76dad0c1889c7
              name: '{#DOMAIN}: measurements in 15 minutes'
              type: DEPENDENT
              key: 'apdex.measurements["{#DOMAIN}"]'
              delay: '0'
              value_type: FLOAT
              master_item: {key: apdex.metrics}
              preprocessing:
                - type: PROMETHEUS_PATTERN
                  parameters: ['apdex_measurements{domain="{#DOMAIN}"}', function, sum]
                  error_handler: CUSTOM_VALUE
                  error_handler_params: '0'
            - uuid: 111077f83be04ce0aa595bdb0dd73741
              name: '{#DOMAIN}: APDEX'
              type: DEPENDENT
              key: 'apdex.score["{#DOMAIN}"]'
              delay: '0'
              value_type: FLOAT
              master_item: {key: apdex.metrics}
              preprocessing:
                - type: PROMETHEUS_PATTERN
                  parameters: ['apdex_score{domain="{#DOMAIN}"}', function, max]
                  error_handler: DISCARD_VALUE
              trigger_prototypes:
                - uuid: baee099e7981447f964bd6a2c19f6376
                  name: '{#DOMAIN}: APDEX is low'
                  expression: 'max(/apdex-stream by HTTP/apdex.score["{#DOMAIN}"],10m)<{$APDEX.SCORE.MIN:"{#DOMAIN}"} and last(/apdex-stream by HTTP/apdex.measurements["{#DOMAIN}"])>=100'
                  priority: WARNING
            - uuid: fc18d36cf86242528ce61777fa383ecc
              name: '{#DOMAIN}: open incidents'
              type: DEPENDENT
              key: 'apdex.incidents["{#DOMAIN}"]'
              delay: '0'
              value_type: FLOAT
              master_item: {key: apdex.metrics}
              preprocessing:
                - type: PROMETHEUS_PATTERN
                  parameters: ['apdex_incidents_open{domain="{#DOMAIN}"}', function, max]
                  error_handler: DISCARD_VALUE
              trigger_prototypes:
                - uuid: d898dd6a74c641379759d71c3db161c2
                  name: '{#DOMAIN}: operations are slower than usual'
                  expression: 'last(/apdex-stream by HTTP/apdex.incidents["{#DOMAIN}"])>0'
                  priority: AVERAGE
            - uuid: c6edefff089f43f28db9acfbc65d403d
              name: '{#DOMAIN}: slowdown of the worst incident'
              type: DEPENDENT
              key: 'apdex.slowdown["{#DOMAIN}"]'
              delay: '0'
              value_type: FLOAT
              master_item: {key: apdex.metrics}
              preprocessing:
                - type: PROMETHEUS_PATTERN
                  parameters: ['apdex_incident_slowdown_ratio{domain="{#DOMAIN}"}', function, max]
                  error_handler: CUSTOM_VALUE
                  error_handler_params: '0'
            - uuid: e6ee610de54c4f689c6d10da0b69f016
              name: '{#DOMAIN}: age of the newest measurement'
              type: DEPENDENT
              key: 'apdex.age["{#DOMAIN}"]'
              delay: '0'
              value_type: FLOAT
              units: s
              master_item: {key: apdex.metrics}
              preprocessing:
                - type: PROMETHEUS_PATTERN
                  parameters: ['apdex_stream_newest_measurement_age_seconds{domain="{#DOMAIN}"}', function, max]
                  error_handler: DISCARD_VALUE
              trigger_prototypes:
                - uuid: cc1ed298c0af4b739dbf2140ae1f46d7
                  name: '{#DOMAIN}: no new measurements'
                  expression: 'last(/apdex-stream by HTTP/apdex.age["{#DOMAIN}"])>{$APDEX.SILENCE.MAX:"{#DOMAIN}"}'
                  priority: WARNING
            - uuid: c39cdd60d13c441f907821b6bc26998a
              name: '{#DOMAIN}: lag behind the source'
              type: DEPENDENT
              key: 'apdex.lag["{#DOMAIN}"]'
              delay: '0'
              value_type: FLOAT
              units: s
              master_item: {key: apdex.metrics}
              preprocessing:
                - type: PROMETHEUS_PATTERN
                  parameters: ['apdex_stream_source_lag_seconds{domain="{#DOMAIN}"}', function, max]
                  error_handler: CUSTOM_VALUE
                  error_handler_params: '0'
              trigger_prototypes:
                - uuid: 739214b4f47b4f8bb321f452c4af063a
                  name: '{#DOMAIN}: far behind its source'
                  expression: 'min(/apdex-stream by HTTP/apdex.lag["{#DOMAIN}"],10m)>{$APDEX.LAG.MAX}'
                  priority: WARNING
            - uuid: 1ed8c1f1065144cea60d9b8d8c0a8cda
              name: '{#DOMAIN}: waiting for the source'
              type: DEPENDENT
              key: 'apdex.waiting["{#DOMAIN}"]'
              delay: '0'
              value_type: FLOAT
              master_item: {key: apdex.metrics}
              preprocessing:
                - type: PROMETHEUS_PATTERN
                  parameters: ['apdex_stream_waiting{domain="{#DOMAIN}"}', function, max]
                  error_handler: CUSTOM_VALUE
                  error_handler_params: '0'
              trigger_prototypes:
                - uuid: e98c1390e2fc4d3099686a6cc0f992a3
                  name: '{#DOMAIN}: waits for a server, a table or its capture'
                  expression: 'min(/apdex-stream by HTTP/apdex.waiting["{#DOMAIN}"],10m)=1'
                  priority: HIGH
            - uuid: 09a85a678fea421f9df57bb7fe4ab0bd
              name: '{#DOMAIN}: capture stopped'
              type: DEPENDENT
              key: 'apdex.capture_stopped["{#DOMAIN}"]'
              delay: '0'
              value_type: FLOAT
              master_item: {key: apdex.metrics}
              preprocessing:
                - type: PROMETHEUS_PATTERN
                  parameters: ['apdex_stream_capture_stopped{domain="{#DOMAIN}"}', function, max]
                  error_handler: CUSTOM_VALUE
                  error_handler_params: '0'
              trigger_prototypes:
                - uuid: e42918f02db943f9b3ba81e08f75e769
                  name: '{#DOMAIN}: SQL Server has stopped capturing changes'
                  expression: 'min(/apdex-stream by HTTP/apdex.capture_stopped["{#DOMAIN}"],5m)=1'
                  priority: HIGH
            - uuid: 62280b4764fe4712b65c246c739cb37b
              name: '{#DOMAIN}: source log growing'
              type: DEPENDENT
              key: 'apdex.log_growing["{#DOMAIN}"]'
              delay: '0'
              value_type: FLOAT
              master_item: {key: apdex.metrics}
              preprocessing:
                - type: PROMETHEUS_PATTERN
                  parameters: ['apdex_stream_source_log_growing{domain="{#DOMAIN}"}', function, max]
                  error_handler: CUSTOM_VALUE
                  error_handler_params: '0'
              trigger_prototypes:
                - uuid: 83f5ac833ba0428189ef6224208c16dc
                  name: '{#DOMAIN}: the source''s transaction log is growing'
                  expression: 'min(/apdex-stream by HTTP/apdex.log_growing["{#DOMAIN}"],15m)=1'
                  priority: HIGH
            - uuid: 306403a792574084826e24fc1bbe6171
              name: '{#DOMAIN}: share of CDC retention used'
              type: DEPENDENT
              key: 'apdex.retention["{#DOMAIN}"]'
              delay: '0'
              value_type: FLOAT
              master_item: {key: apdex.metrics}
              preprocessing:
                - type: PROMETHEUS_PATTERN
                  parameters: ['apdex_stream_retention_used_ratio{domain="{#DOMAIN}"}', function, max]
                  error_handler: CUSTOM_VALUE
                  error_handler_params: '0'
              trigger_prototypes:
                - uuid: 2a3b7b24a143463f8db798c8cf505f35
                  name: '{#DOMAIN}: changes will soon be cleaned up unread'
                  expression: 'min(/apdex-stream by HTTP/apdex.retention["{#DOMAIN}"],5m)>=0.75'
                  priority: WARNING
            - uuid: a3c8fb2bb8f64bc4a61ead91de27c9d9
              name: '{#DOMAIN}: last verification'
              type: DEPENDENT
              key: 'apdex.verify["{#DOMAIN}"]'
              delay: '0'
              value_type: FLOAT
              master_item: {key: apdex.metrics}
              preprocessing:
                - type: PROMETHEUS_PATTERN
                  parameters: ['apdex_stream_verify_status{domain="{#DOMAIN}"}', function, max]
                  error_handler: CUSTOM_VALUE
                  error_handler_params: '0'
              trigger_prototypes:
                - uuid: e60ac3d015c64beb8bab4705837de367
                  name: '{#DOMAIN}: the last verification failed'
                  expression: 'last(/apdex-stream by HTTP/apdex.verify["{#DOMAIN}"])>0'
                  priority: WARNING
            - uuid: 8e735ef6b10143dfad448d5fcd8c23d4
              name: '{#DOMAIN}: doubts'
              type: DEPENDENT
              key: 'apdex.doubts["{#DOMAIN}"]'
              delay: '0'
              value_type: FLOAT
              master_item: {key: apdex.metrics}
              preprocessing:
                - type: PROMETHEUS_PATTERN
                  parameters: ['apdex_stream_in_doubt{domain="{#DOMAIN}"}', function, sum]
                  error_handler: CUSTOM_VALUE
                  error_handler_params: '0'
              trigger_prototypes:
                - uuid: 26e6795414ea47c09e8a3fd5cec4511c
                  name: '{#DOMAIN}: the figures are in doubt'
                  expression: 'min(/apdex-stream by HTTP/apdex.doubts["{#DOMAIN}"],15m)>0'
                  priority: HIGH
        - uuid: 3b68576835464d83a31ea936660f00cd
          name: Pipelines
          type: DEPENDENT
          key: apdex.pipelines
          delay: '0'
          master_item: {key: apdex.metrics}
          preprocessing:
            - type: PROMETHEUS_TO_JSON
              parameters: [apdex_stream_pipeline_failed]
          lld_macro_paths:
            - {lld_macro: '{#PIPELINE}', path: $.labels.pipeline}
          item_prototypes:
            - uuid: eae542e943734c64bb38f886797775fd
              name: '{#PIPELINE}: failed'
              type: DEPENDENT
              key: 'apdex.failed["{#PIPELINE}"]'
              delay: '0'
              value_type: FLOAT
              master_item: {key: apdex.metrics}
              preprocessing:
                - type: PROMETHEUS_PATTERN
                  parameters: ['apdex_stream_pipeline_failed{pipeline="{#PIPELINE}"}', function, max]
                  error_handler: CUSTOM_VALUE
                  error_handler_params: '0'
              trigger_prototypes:
                - uuid: eec7396b691b425887466789f30339ba
                  name: '{#PIPELINE}: the pipeline has failed'
                  expression: 'last(/apdex-stream by HTTP/apdex.failed["{#PIPELINE}"])=1'
                  priority: HIGH
            - uuid: de807adad8ee48cf9d03756a8c1a09d9
              name: '{#PIPELINE}: edit refused'
              type: DEPENDENT
              key: 'apdex.reload_failed["{#PIPELINE}"]'
              delay: '0'
              value_type: FLOAT
              master_item: {key: apdex.metrics}
              preprocessing:
                - type: PROMETHEUS_PATTERN
                  parameters: ['apdex_stream_pipeline_reload_failed{pipeline="{#PIPELINE}"}', function, max]
                  error_handler: CUSTOM_VALUE
                  error_handler_params: '0'
              trigger_prototypes:
                - uuid: 1505ecc95ef94f96b2a034dd0f1c76ca
                  name: '{#PIPELINE}: an edit of its file was refused'
                  expression: 'min(/apdex-stream by HTTP/apdex.reload_failed["{#PIPELINE}"],10m)=1'
                  priority: WARNING
            - uuid: 886546c96ef8472caf611f008675aafa
              name: '{#PIPELINE}: dead letters'
              type: DEPENDENT
              key: 'apdex.dead_letters["{#PIPELINE}"]'
              delay: '0'
              value_type: FLOAT
              master_item: {key: apdex.metrics}
              preprocessing:
                - type: PROMETHEUS_PATTERN
                  parameters: ['apdex_stream_dead_letters_stored{pipeline="{#PIPELINE}"}', function, max]
                  error_handler: CUSTOM_VALUE
                  error_handler_params: '0'
              trigger_prototypes:
                - uuid: bf20e5e8265547f98cd7c88fa9db26a2
                  name: '{#PIPELINE}: some events could not be stored'
                  expression: 'last(/apdex-stream by HTTP/apdex.dead_letters["{#PIPELINE}"])>0'
                  priority: WARNING
