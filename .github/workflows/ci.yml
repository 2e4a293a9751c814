name: ci

on:
  push:
    branches: [main]
    tags: ['v*']
  pull_request:

permissions:
  contents: read

env:
  CGO_ENABLED: '0'

jobs:
  # The embedded ClickHouse, the SQL Server stand-in, and the linters.
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the upgrade test builds an earlier release
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
          cache-dependency-path: '**/go.sum'
      - run: bash .ci/run

  # The same tests on real servers. Those that steer the stand-in's faults skip themselves.
  servers:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - {sqlserver: 2019-latest, clickhouse: '25.8'}
          - {sqlserver: 2022-latest, clickhouse: '26.7'}
    services:
      sqlserver:
        image: mcr.microsoft.com/mssql/server:${{ matrix.sqlserver }}
        env:
          ACCEPT_EULA: 'Y'
          MSSQL_PID: Developer
          MSSQL_AGENT_ENABLED: 'true'
          MSSQL_SA_PASSWORD: Throwaway-1
        ports: ['127.0.0.1:1433:1433']
        options: >-
          --health-cmd "/opt/mssql-tools18/bin/sqlcmd -C -b -U sa -P Throwaway-1 -Q 'SELECT 1'"
          --health-interval 5s --health-retries 40
      clickhouse:
        image: clickhouse/clickhouse-server:${{ matrix.clickhouse }}
        env:
          CLICKHOUSE_USER: apdex
          CLICKHOUSE_PASSWORD: Throwaway-2
          CLICKHOUSE_DEFAULT_ACCESS_MANAGEMENT: '1'
        ports: ['127.0.0.1:9000:9000', '127.0.0.1:8123:8123']
        options: >-
          --health-cmd "clickhouse-client --user apdex --password Throwaway-2 --query 'SELECT 1'"
          --health-interval 5s --health-retries 40
    env:
      APDEX_TEST_MSSQL_DSN: sqlserver://sa:Throwaway-1@127.0.0.1:1433?TrustServerCertificate=true
      APDEX_TEST_CLICKHOUSE_DSN: clickhouse://apdex:Throwaway-2@127.0.0.1:9000
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
          cache-dependency-path: '**/go.sum'
      - run: go tool -modfile=tools/task/go.mod task test -- -short=false -timeout 50m ./...

  packages:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
          cache-dependency-path: '**/go.sum'
      - run: go tool -modfile=tools/task/go.mod task package
      - name: Start the .deb's service
        run: |
          sudo dpkg --install dist/*_amd64.deb
          sudo systemctl start apdex-stream
          curl --fail --retry 20 --retry-connrefused --retry-delay 1 http://127.0.0.1:4195/ping
      - name: Build the image
        run: |
          docker build --tag apdex-stream --target embedded .
          docker run --rm apdex-stream --version
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: |
            dist/apdex-stream_*
            dist/SHA256SUMS

  windows-service:
    runs-on: windows-2022
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: go build -o C:\apdex-stream\apdex-stream.exe ./cmd/apdex-stream
      - name: Install, start and remove the service
        working-directory: C:\apdex-stream
        run: |
          $PSNativeCommandUseErrorActionPreference = $true
          .\apdex-stream.exe service install
          Start-Service apdex-stream
          curl.exe --fail --retry 20 --retry-connrefused --retry-delay 1 http://127.0.0.1:4195/ping
          Stop-Service apdex-stream
          .\apdex-stream.exe service uninstall
