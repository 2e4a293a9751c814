//go:build !linux && !darwin

package embedded

import (
	"os"
	"os/exec"
)

func serve(_, _, _, _ string) error { return supported() }

func detach(*exec.Cmd) {}

func tryLock(string, lockMode) (*os.File, error) { return nil, supported() }

func release(*os.File) {}
