//go:build unix

package harness

import "syscall"

// Stop freezes the process, as a paused virtual machine would be.
func (p *Process) Stop() { p.Signal(syscall.SIGSTOP) }

// Cont wakes a frozen process.
func (p *Process) Cont() { p.Signal(syscall.SIGCONT) }
