// Command own-build is a Benthos build of one's own, with the components of apdex-stream in it.
// CLICKHOUSE_DSN names its store.
package main

import (
	"context"

	"github.com/redpanda-data/benthos/v4/public/service"

	_ "github.com/apdex-stream/apdex-stream/plugins/all"
)

func main() { service.RunCLI(context.Background()) }
