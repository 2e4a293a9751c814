# Run a task with: go tool -modfile=tools/task/go.mod task NAME
version: '3'

env:
  CGO_ENABLED: '0'

vars:
  VERSION:
    sh: v=$(git describe --tags --match 'v*' --dirty 2>/dev/null || echo v0.0.0-dev); echo "${v#v}"

tasks:
  default:
    cmds: [{cmd: '{{shellQuote .TASK_EXE}} --list', silent: true}]

  build:
    desc: Build bin/apdex-stream
    cmds:
      - go build -ldflags '-X main.release={{.VERSION}}' -o bin/apdex-stream{{exeExt}} ./cmd/apdex-stream

  demo:
    desc: Run pipelines/orders.yaml against an invented 1C infobase, until Ctrl-C
    deps: [build]
    interactive: true
    cmds:
      # Built and not run by go run, which reports Ctrl-C as a failure.
      - go build -o bin/demo{{exeExt}} ./tests/demo
      - bin/demo{{exeExt}} -binary bin/apdex-stream{{exeExt}} {{.CLI_ARGS}}

  faults:
    desc: 'Strike each route with 300 seeded faults: task faults -- -seed 2'
    cmds:
      - go test ./tests/e2e -count=1 -v -timeout 3h -run '^TestFaultsOn' -faults 300 {{.CLI_ARGS}}

  test:
    desc: Run the tests, except the long end-to-end ones
    env: &in_memory
      # ClickHouse syncs every write, so its folders go into memory where there is room.
      APDEX_TEST_DATA_DIR:
        sh: df -Pk /dev/shm 2>/dev/null | awk 'NR == 2 && $4 > 4000000 { print "/dev/shm" }'
    cmds:
      # Fetched first, so that its progress shows and no test waits for it.
      - go run ./cmd/apdex-stream engine fetch
      # The longest package goes first, and its tests spend half of their time waiting.
      - go test -short -timeout 20m -parallel 4 -vet=off {{.CLI_ARGS | default "./tests/e2e ./..."}}

  test:long:
    desc: Run all the end-to-end tests
    env: *in_memory
    cmds:
      - go test -timeout 1h -parallel 4 ./tests/e2e {{.CLI_ARGS}}

  fuzz:
    desc: 'Run every fuzz test on COUNT inputs grown from its seeds: task fuzz COUNT=1000000'
    vars:
      # Lines such as internal/onec/brace/brace_test.go:func FuzzParse
      TARGETS:
        sh: git grep --untracked -oE '^func Fuzz[A-Za-z0-9_]*' -- '*_test.go'
    cmds:
      - rm -rf bin/fuzz
      # go test -fuzz would also instrument the standard library and every dependency, which takes
      # longer than the run. This instruments only the product, and passes the flags to the test binary.
      - for: {var: TARGETS, split: "\n"}
        cmd: >-
          go test ./{{dir (first (splitList ":" .ITEM))}} -gcflags=./internal/...=-d=libfuzzer -vet=off -run '^$'
          -args -test.fuzz='^{{last (splitList " " .ITEM)}}$' -test.fuzztime={{.COUNT | default 20000}}x
          -test.fuzzminimizetime=100x -test.fuzzcachedir={{shellQuote .ROOT_DIR}}/bin/fuzz

  lint:
    desc: Run gofmt, go vet, golangci-lint and actionlint
    cmds:
      - cmd: |
          files=$(gofmt -l .)
          [ -z "$files" ] || { echo "Run gofmt -w on: $files"; exit 1; }
        silent: true
      - go vet ./...
      - go tool -modfile=tools/lint/go.mod golangci-lint run
      - go tool -modfile=tools/actionlint/go.mod actionlint

  reference:
    desc: Write docs/reference from the components' specs and the commands' help
    cmds:
      - go test ./cmd/apdex-stream -count=1 -run TestTheReferenceIsCurrent -update

  package:
    desc: Build the archives and the .deb packages into dist/
    vars:
      PLATFORMS: '{{.PLATFORMS | default "linux/amd64 linux/arm64 windows/amd64 darwin/amd64 darwin/arm64"}}'
    cmds:
      - rm -rf dist
      - go run ./tools/archive -trimpath -version {{.VERSION}} -out dist {{.PLATFORMS}}
      - for: {var: PLATFORMS}
        cmd: |
          {{if hasPrefix "linux/" .ITEM -}}
          VERSION={{.VERSION}} ARCH={{base .ITEM}} go tool -modfile=tools/nfpm/go.mod nfpm package --config deploy/package/nfpm.yaml --packager deb --target dist
          {{- end}}
      - go run ./tools/archive -checksums -out dist

  test:debezium:
    desc: Test against real Kafka, Debezium and PostgreSQL (needs Java, Maven and PostgreSQL)
    cmds:
      - sh tests/debezium/install.sh
      - go vet -tags debezium ./tests/debezium
      - go test -tags debezium -count=1 -timeout 15m -v ./tests/debezium {{.CLI_ARGS}}

  test:windows:
    desc: Run the Windows build and its service under Wine (needs Debian's wine64 and binutils, on x86-64)
    cmds:
      - go vet -tags wine ./tests/wine
      - go test -tags wine -count=1 -timeout 10m -v ./tests/wine {{.CLI_ARGS}}

  bench:sources:
    desc: Measure the loading of exports, a look at a large folder, and what polling costs PostgreSQL
    cmds:
      - go test ./internal/onec/export ./tests/e2e -p 1 -run '^$' -bench 'Export|Poll' -benchtime 1x -timeout 1h {{.CLI_ARGS}}

  lint:compose:
    desc: Check the compose files (needs Docker Compose 2, and no Docker engine)
    env: {CLICKHOUSE_PASSWORD: x, APDEX_HTTP_PASSWORD: x, ORDERS_MSSQL_DSN: x, PAYMENTS_DB_HOST: x, PAYMENTS_DB_NAME: x, PAYMENTS_DB_USER: x, PAYMENTS_DB_PASSWORD: x, PAYMENTS_DB_TRUST_CERTIFICATE: x}
    cmds:
      - for: [single, production]
        cmd: '{{.COMPOSE | default "docker compose"}} -f deploy/compose/{{.ITEM}}.yaml config --quiet'

  bench:
    desc: 'Measure against the classic pipeline and the bare drivers: task bench -- -help'
    cmds:
      - go run ./tests/bench {{.CLI_ARGS}}

  test:browser:
    desc: Check the page's types, and test it in Chromium
    deps: [build]
    dir: tests/browser
    cmds:
      - npm ci --no-audit --no-fund
      - npm run check
      - npm test

  test:alerts:
    desc: Test the alert rules; needs promtool
    cmds:
      - promtool test rules deploy/prometheus/alerts_test.yaml

  dashboard:
    desc: Write the Grafana dashboard from tools/dashboard
    cmds:
      - go run ./tools/dashboard > deploy/grafana/dashboards/apdex.json

  evaluate:
    desc: 'Score the detector of incidents on invented sites: task evaluate -- -seed 2000 -mistakes'
    cmds:
      - go test ./tests/slowdowns -count=1 -v -timeout 1h -run TestEvaluation -sites 20 {{.CLI_ARGS}}

  bench:queries:
    desc: Time the page's views on ROWS measurements over three years
    cmds:
      - go test ./tests/scoring -v -run '^$' -bench Views -benchtime 3x -timeout 2h -rows {{.ROWS | default 500000000}}
