//go:build !windows

package main

import (
	"errors"

	"github.com/urfave/cli/v2"
)

var installService, uninstallService, runService = windowsOnly, windowsOnly, windowsOnly

func windowsOnly(*cli.Context) error {
	return errors.New("`service` is for Windows: on Linux, install the .deb or copy deploy/package/apdex-stream.service")
}
