package embedded

import (
	"fmt"
	"os"
)

const (
	serveArgument = "embedded-clickhouse"
	failurePrefix = "embedded ClickHouse: "
)

// The server is this program started again with serveArgument. It takes over here, before main, so that
// local:DIR works in every program that imports the components.
func init() {
	if len(os.Args) != 6 || os.Args[1] != serveArgument {
		return
	}
	if err := serve(os.Args[2], os.Args[3], os.Args[4], os.Args[5]); err != nil {
		fmt.Fprintf(os.Stderr, "\n%s%v\n", failurePrefix, err)
		os.Exit(1)
	}
	os.Exit(0)
}
