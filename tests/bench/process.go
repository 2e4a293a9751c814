package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// pid is a process whose use of the machine is read from Linux's /proc.
type pid int

// cpu returns the user and system time so far, in seconds.
func (p pid) cpu() float64 {
	const ticksPerSecond = 100
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p))
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) < 13 {
		return 0
	}
	user, _ := strconv.ParseFloat(fields[11], 64)
	system, _ := strconv.ParseFloat(fields[12], 64)
	return (user + system) / ticksPerSecond
}

var highWater = regexp.MustCompile(`VmHWM:\s+(\d+) kB`)

// peak returns the most resident memory since the start or resetPeak, in MB.
func (p pid) peak() float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p))
	found := highWater.FindSubmatch(status)
	if found == nil {
		return 0
	}
	kB, _ := strconv.ParseFloat(string(found[1]), 64)
	return kB * 1024 / 1e6
}

func (p pid) resetPeak() error {
	return os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", p), []byte("5"), 0)
}

// process is a child, whose standard error goes to a file.
type process struct {
	pid
	cmd    *exec.Cmd
	log    string
	lines  *bufio.Scanner
	exited chan struct{}
}

func (l *lab) start(ctx context.Context, env []string, program string, args ...string) (*process, error) {
	log, err := os.CreateTemp(l.dir, "*.log")
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = l.dir, append(os.Environ(), env...), log
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{pid(cmd.Process.Pid), cmd, log.Name(), bufio.NewScanner(stdout), make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		close(p.exited)
	}()
	return p, nil
}

// startRole runs this program as one of its roles, so that the role's CPU time can be told apart.
func (l *lab) startRole(ctx context.Context, args ...string) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return l.start(ctx, nil, self, args...)
}

// line waits for the next line that the process prints.
func (p *process) line() (string, error) {
	if !p.lines.Scan() {
		<-p.exited
		return "", p.err()
	}
	return p.lines.Text(), nil
}

// err is nil while the process runs, and for no process.
func (p *process) err() error {
	if p == nil {
		return nil
	}
	select {
	case <-p.exited:
		return errors.New("a process has ended early:\n" + p.tail())
	default:
		return nil
	}
}

func (p *process) tail() string {
	text, _ := os.ReadFile(p.log)
	return string(text[max(0, len(text)-3000):])
}

func (p *process) stop() {
	_ = p.cmd.Process.Signal(syscall.SIGTERM)
	select {
	case <-p.exited:
	case <-time.After(30 * time.Second):
		_ = p.cmd.Process.Kill()
		<-p.exited
	}
}
