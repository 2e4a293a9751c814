package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheShippedDashboardIsCurrent(t *testing.T) {
	shipped, err := os.ReadFile("../../deploy/grafana/dashboards/apdex.json")
	require.NoError(t, err)
	var generated strings.Builder
	require.NoError(t, write(&generated))
	require.JSONEq(t, generated.String(), string(shipped), "run: task dashboard")
}
