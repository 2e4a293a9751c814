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
        internal:
          files: ["**/internal/**"]
          deny:
            - pkg: github.com/redpanda-data/benthos
              desc: internal/ is plain Go; adapt it to Benthos in plugins/
            - pkg: github.com/apdex-stream/apdex-stream/plugins
              desc: imports run from cmd to plugins to internal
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
