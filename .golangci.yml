version: "2"

run:
  timeout: 15m
  tests: true

linters:
  # errcheck, govet, ineffassign, staticcheck and unused.
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - makezero
    - nilnesserr
    - nolintlint
    - rowserrcheck
    - unconvert
    - wastedassign
  settings:
    depguard:
      rules:
        # Imports run down this list of layers, and only app, plugins and host know Benthos.
        app:
          files: ["**/internal/app/**", "!$test"]
          deny:
            - pkg: github.com/apdex-stream/apdex-stream/cmd
        plugins:
          files: ["**/plugins/**", "!$test"]
          deny:
            - pkg: github.com/apdex-stream/apdex-stream/internal/app
        host:
          files: ["**/internal/host/**", "!$test"]
          deny:
            - pkg: github.com/apdex-stream/apdex-stream/internal/app
            - pkg: github.com/apdex-stream/apdex-stream/plugins
        apdex:
          files: ["**/internal/apdex/**", "**/internal/onec/**", "!$test"]
          deny:
            - pkg: github.com/apdex-stream/apdex-stream/internal/app
            - pkg: github.com/apdex-stream/apdex-stream/plugins
            - pkg: github.com/apdex-stream/apdex-stream/internal/host
            - pkg: github.com/redpanda-data/benthos
        source:
          files: ["**/internal/source/**", "!$test"]
          deny:
            - pkg: github.com/apdex-stream/apdex-stream/internal/app
            - pkg: github.com/apdex-stream/apdex-stream/plugins
            - pkg: github.com/apdex-stream/apdex-stream/internal/host
            - pkg: github.com/apdex-stream/apdex-stream/internal/apdex
            - pkg: github.com/apdex-stream/apdex-stream/internal/onec
            - pkg: github.com/redpanda-data/benthos
        store:
          files: ["**/internal/store/**", "!$test"]
          deny:
            - pkg: github.com/apdex-stream/apdex-stream/internal/app
            - pkg: github.com/apdex-stream/apdex-stream/plugins
            - pkg: github.com/apdex-stream/apdex-stream/internal/host
            - pkg: github.com/apdex-stream/apdex-stream/internal/apdex
            - pkg: github.com/apdex-stream/apdex-stream/internal/onec
            - pkg: github.com/apdex-stream/apdex-stream/internal/source
            - pkg: github.com/redpanda-data/benthos
        leaves:
          files: ["**/internal/change/**", "**/internal/rawjson/**", "**/internal/redact/**", "**/internal/when/**", "!$test"]
          deny:
            - pkg: github.com/apdex-stream/apdex-stream/internal/app
            - pkg: github.com/apdex-stream/apdex-stream/plugins
            - pkg: github.com/apdex-stream/apdex-stream/internal/host
            - pkg: github.com/apdex-stream/apdex-stream/internal/apdex
            - pkg: github.com/apdex-stream/apdex-stream/internal/onec
            - pkg: github.com/apdex-stream/apdex-stream/internal/source
            - pkg: github.com/apdex-stream/apdex-stream/internal/store
            - pkg: github.com/redpanda-data/benthos
        # A kind of source is known to its own plugin, and to the two commands that set one up: init and load.
        seam:
          files:
            - "**/cmd/**"
            - "**/internal/**"
            - "**/plugins/**"
            - "!$test"
            - "!**/internal/source/{cdc,poll,kafka}/**"
            - "!**/plugins/{all,mssqlcdc,onecpoll,kafka,onecexport}/**"
            - "!**/internal/app/{scaffold,load}/**"
            - "!**/cmd/apdex-stream/{init,load}.go"
          deny:
            - pkg: github.com/apdex-stream/apdex-stream/internal/source/cdc
            - pkg: github.com/apdex-stream/apdex-stream/internal/source/poll
            - pkg: github.com/apdex-stream/apdex-stream/internal/source/kafka
            - pkg: github.com/apdex-stream/apdex-stream/internal/onec/export
            - pkg: github.com/apdex-stream/apdex-stream/plugins/mssqlcdc
            - pkg: github.com/apdex-stream/apdex-stream/plugins/onecpoll
            - pkg: github.com/apdex-stream/apdex-stream/plugins/kafka
            - pkg: github.com/apdex-stream/apdex-stream/plugins/onecexport
        product:
          files: ["**/cmd/**", "**/internal/**", "**/plugins/**", "!$test"]
          deny:
            - pkg: github.com/apdex-stream/apdex-stream/tests
              desc: the stand-in and the test helpers stay out of the shipped binary
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    # Unchecked Close, Flush and Print calls.
    presets: [std-error-handling]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
