// Package deps pins the module's libraries while the packages that use them are being written.
package deps

import (
	_ "github.com/ClickHouse/clickhouse-go/v2"
	_ "github.com/cenkalti/backoff/v4"
	_ "github.com/ebitengine/purego"
	_ "github.com/gofrs/flock"
	_ "github.com/google/uuid"
	_ "github.com/grafana/grafana-foundation-sdk/go/dashboard"
	_ "github.com/jackc/pgx/v5"
	_ "github.com/microsoft/go-mssqldb"
	_ "github.com/prometheus/client_golang/prometheus/promhttp"
	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	_ "github.com/redpanda-data/benthos/v4/public/service"
	_ "github.com/schollz/progressbar/v3"
	_ "github.com/shopspring/decimal"
	_ "github.com/sqlc-dev/teesql/parser"
	_ "github.com/stretchr/testify/require"
	_ "github.com/twmb/franz-go/pkg/kadm"
	_ "github.com/twmb/franz-go/pkg/kfake"
	_ "github.com/twmb/franz-go/pkg/kgo"
	_ "github.com/urfave/cli/v2"
	_ "golang.org/x/sync/errgroup"
	_ "golang.org/x/text/encoding/unicode"
	_ "gopkg.in/yaml.v3"
	_ "modernc.org/sqlite"
)
