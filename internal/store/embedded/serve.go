package embedded

import (
	"fmt"
	"os"
)

const (
	serveArgument = "embedded-clickhouse"
	failurePrefix = "embedded ClickHouse: "
)

// Main turns the process into the server when Attach started it as one, and then never returns.
// Every program that may open a local:DIR address calls it first, in main or TestMain.
func Main() {
	if len(os.Args) != 6 || os.Args[1] != serveArgument {
		return
	}
	if err := serve(os.Args[2], os.Args[3], os.Args[4], os.Args[5]); err != nil {
		fmt.Fprintf(os.Stderr, "\n%s%v\n", failurePrefix, err)
		os.Exit(1)
	}
	os.Exit(0)
}
