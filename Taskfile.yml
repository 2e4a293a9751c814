# Run a task with: go tool -modfile=tools/task/go.mod task NAME
version: '3'

env:
  CGO_ENABLED: '0'

tasks:
  default:
    cmds: [{cmd: '{{shellQuote .TASK_EXE}} --list', silent: true}]

  build:
    desc: Build bin/apdex-stream
    cmds:
      - go build -o bin/apdex-stream{{exeExt}} ./cmd/apdex-stream

  test:
    desc: Run all tests
    cmds:
      - go test -timeout 15m {{.CLI_ARGS | default "./..."}}
