// Infobase is an invented 1C infobase on the SQL Server stand-in, for the page's tests. It prints its
// address, and then carries out the commands on its standard input, answering each with a line.
package main

import (
	"bufio"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/apdex-stream/apdex-stream/tests/standin"
	"github.com/apdex-stream/apdex-stream/tests/workload"
)

// process stands in for a test. All that it would clean up ends with it.
type process struct{}

func (process) Helper()                           {}
func (process) Cleanup(func())                    {}
func (process) Fatalf(format string, args ...any) { log.Fatalf(format, args...) }
func (process) Skipf(format string, args ...any)  { log.Fatalf(format, args...) }

func main() {
	source := standin.NewStandIn(process{})
	base := workload.New(source, workload.Options{Seed: 1, NoCapture: true})
	base.History(3000, time.Now().AddDate(0, 0, -9), time.Now().AddDate(0, 0, -2))
	base.EnableCDC()
	db := source.Control()
	commands := map[string]func(){
		"hang":    func() { db.Server.Inject(standin.Fault{Table: "dbo._InfoRg29771", Skip: 1, Hang: true}) },
		"cut":     db.Server.CutConnections,
		"offline": func() { db.SetState("OFFLINE"); db.Server.CutConnections() },
		"online":  func() { db.SetState("ONLINE") },
	}
	fmt.Println(source.DSN())
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		command, known := commands[lines.Text()]
		if !known {
			log.Fatalf("no command %q", lines.Text())
		}
		command()
		fmt.Println("done")
	}
}
