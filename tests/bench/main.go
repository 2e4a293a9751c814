// Command bench measures apdex-stream against the classic pipeline and the bare drivers, in turns
// and on the same data, checks what each run stored, and prints the medians as Markdown.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/apdex-stream/apdex-stream/tests/harness"
)

type options struct {
	events, rounds int
	duration       time.Duration
	profiles       string
	only, against  string
	// running names the contender whose turn it is.
	running string
}

// size returns -size, or a scenario's own when that is not given.
func (o options) size(full int) int { return cmp.Or(o.events, full) }

type scenario struct {
	name string
	run  func(context.Context, *lab) error
}

var scenarios = []scenario{
	{"kafka", kafkaScenario},
	{"cdc", cdcScenario(changes, "%s changes through mssql_cdc, a tenth of them deletes")},
	{"snapshot", cdcScenario(snapshot, "A snapshot of %s rows through mssql_cdc")},
	{"latency", latencyScenario},
	{"history", historyScenario},
	{"memory", memoryScenario},
	{"idle", idleScenario},
	{"against", againstScenario},
}

// roles are what this program runs as in a child process.
var roles = map[string]func(ctx context.Context, args []string) error{
	"broker": serveBroker,
	"source": serveSource,
	"bare":   runBare,
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	if len(os.Args) > 1 && roles[os.Args[1]] != nil {
		err = roles[os.Args[1]](ctx, os.Args[2:])
	} else {
		err = run(ctx)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) (err error) {
	o, chosen, err := parseFlags()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	l, err := newLab(ctx, o)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.close()) }()

	cpuinfo, _ := os.ReadFile("/proc/cpuinfo")
	model := regexp.MustCompile(`model name\s*: (.*)|$`).FindSubmatch(cpuinfo)[1]
	fmt.Printf("Medians of %d rounds on %d cores (%s), %s.\n", o.rounds, runtime.NumCPU(), cmp.Or(string(model), runtime.GOARCH), runtime.Version())
	for _, s := range chosen {
		if err := s.run(ctx, l); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	return nil
}

func parseFlags() (o options, chosen []scenario, err error) {
	var names []string
	for _, s := range scenarios {
		names = append(names, s.name)
	}
	list := flag.String("scenario", strings.Join(names, ","), "the scenarios to run, separated by commas")
	flag.IntVar(&o.events, "size", 0, "events, or for history the rows of the smaller table (default 2 million from Kafka, 4 million against a commit, else 5 million)")
	flag.IntVar(&o.rounds, "rounds", 3, "how often each contender runs")
	flag.DurationVar(&o.duration, "duration", 10*time.Minute, "the length of a latency run, and up to a minute of the idle one")
	flag.StringVar(&o.only, "only", "", "run only the contenders whose name ends with this `text`, such as apdex-stream")
	flag.StringVar(&o.profiles, "cpuprofile", "", "save CPU profiles of apdex-stream in this `folder`")
	flag.StringVar(&o.against, "against", harness.FormatOne, "the `commit` that the scenario of this name compares with")
	flag.Parse()

	for name := range strings.SplitSeq(*list, ",") {
		i := slices.Index(names, name)
		if i < 0 {
			return o, nil, fmt.Errorf("no scenario %q: there are %s", name, strings.Join(names, ", "))
		}
		chosen = append(chosen, scenarios[i])
	}
	switch {
	case runtime.GOOS != "linux":
		err = errors.New("CPU time and memory are read from /proc, which only Linux has")
	case flag.NArg() > 0:
		err = fmt.Errorf("unexpected argument %q: see -help", flag.Arg(0))
	case o.rounds < 1 || o.events != 0 && o.events < 1000 || o.duration < time.Second:
		err = errors.New("the least values are -rounds 1, -size 1000 and -duration 1s")
	case o.profiles != "":
		if o.profiles, err = filepath.Abs(o.profiles); err == nil {
			err = os.MkdirAll(o.profiles, 0o750)
		}
	}
	return o, chosen, err
}
