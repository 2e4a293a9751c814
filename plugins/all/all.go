// Package all registers every component that a pipeline file can name.
package all

import (
	// Benthos's own components that need no other service.
	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure/extended"

	_ "github.com/apdex-stream/apdex-stream/plugins/clickhousecollapse"
	_ "github.com/apdex-stream/apdex-stream/plugins/debeziumtosign"
	_ "github.com/apdex-stream/apdex-stream/plugins/kafka"
	_ "github.com/apdex-stream/apdex-stream/plugins/mssqlcdc"
	_ "github.com/apdex-stream/apdex-stream/plugins/onecapdex"
	_ "github.com/apdex-stream/apdex-stream/plugins/onecexport"
	_ "github.com/apdex-stream/apdex-stream/plugins/onecpoll"
	_ "github.com/apdex-stream/apdex-stream/plugins/prometheus"
	_ "github.com/apdex-stream/apdex-stream/plugins/wholeinput"
)
