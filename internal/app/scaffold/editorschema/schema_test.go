package editorschema_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/xeipuuv/gojsonschema"
	"gopkg.in/yaml.v3"

	"github.com/apdex-stream/apdex-stream/internal/app/pipelinefile"
	"github.com/apdex-stream/apdex-stream/internal/app/scaffold/editorschema"
	_ "github.com/apdex-stream/apdex-stream/plugins/all"
)

func validator(t *testing.T) func(text string) string {
	text, err := editorschema.Generate()
	require.NoError(t, err)
	schema, err := gojsonschema.NewSchema(gojsonschema.NewBytesLoader(text))
	require.NoError(t, err)
	return func(text string) (complaints string) {
		var document any
		require.NoError(t, yaml.Unmarshal([]byte(text), &document))
		result, err := schema.Validate(gojsonschema.NewGoLoader(document))
		require.NoError(t, err)
		for _, e := range result.Errors() {
			complaints += e.String() + "\n"
		}
		return complaints
	}
}

func TestTheShippedPipelinesAreValid(t *testing.T) {
	validate := validator(t)
	files, err := pipelinefile.Discover(filepath.Join("..", "..", "..", "..", "pipelines"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		text, err := os.ReadFile(file.Path)
		require.NoError(t, err)
		require.Empty(t, validate(string(text)), file.Path)
	}
}

func TestAnEditorWouldMarkMistakesButNotVariables(t *testing.T) {
	validate := validator(t)
	text, err := os.ReadFile(filepath.Join("..", "..", "..", "..", "pipelines", "orders.yaml"))
	require.NoError(t, err)
	edit := func(from, to string) string { return validate(strings.Replace(string(text), from, to, 1)) }

	require.Contains(t, edit("duration:", "durration:"), "Additional property durration is not allowed")
	require.Contains(t, edit("duration:", "durration:"), "duration is required")
	require.Contains(t, edit("stream_snapshot: true", "stream_snapshot: 7"), "Expected: boolean")
	require.Contains(t, edit("stream_snapshot: true", "on_gap: ignore"), `"resync"`)
	require.Empty(t, edit("stream_snapshot: true", "stream_snapshot: ${SNAPSHOT:true}"))
	require.Empty(t, edit("- debezium_to_sign: {}", "- debezium_to_sign: {}\n    - {label: robots, mutation: 'root = this'}"))
}

func TestFieldsCarryTheirDescriptionAndDefault(t *testing.T) {
	text, err := editorschema.Generate()
	require.NoError(t, err)
	type node struct {
		Description             string
		Default                 any
		Properties, Definitions map[string]node
	}
	var root node
	require.NoError(t, json.Unmarshal(text, &root))
	zone := root.Definitions["processor"].Properties["onec_apdex"].Properties["time_zone"]
	require.Contains(t, zone.Description, "IANA")
	require.Equal(t, "UTC", zone.Default)
}
