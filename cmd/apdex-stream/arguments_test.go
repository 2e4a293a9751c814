package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFlagsMayFollowArguments(t *testing.T) {
	app := newApp()
	for given, want := range map[string]string{
		"run a.yaml --chilled -s x=1":      "run --chilled -s x=1 a.yaml",
		"-e lint lint p --settings=c.yaml": "-e lint lint --settings=c.yaml p",
		"lint a -- --verbose":              "lint -- a --verbose",
		"service install --name run":       "service install --name run",
		"list p --format json":             "list p --format json",
		"run a.yaml --settings":            "run --settings",
	} {
		require.Equal(t, want, strings.Join(flagsFirst(app.Flags, app.Commands, strings.Fields(given)), " "))
	}
}
