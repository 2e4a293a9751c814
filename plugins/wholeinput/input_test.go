package wholeinput

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"
)

func TestInAnotherProgramAFileThatIsCutShortIsAnErrorAndNotTheEnd(t *testing.T) {
	path := filepath.Join(t.TempDir(), "events.json")
	require.NoError(t, os.WriteFile(path, []byte(`{"a":1} {"a":`), 0o600))
	conf, err := fileSpec().ParseYAML("{paths: ['"+path+"'], scanner: {json_documents: {}}}", nil)
	require.NoError(t, err)
	in, err := newInput(conf, service.MockResources())
	require.NoError(t, err)

	batch, ack, err := in.ReadBatch(t.Context())
	require.NoError(t, err)
	require.Len(t, batch, 1)
	require.NoError(t, ack(t.Context(), nil))
	for range 2 {
		_, _, err = in.ReadBatch(t.Context())
		require.ErrorContains(t, err, "cannot be read past its first 1 messages")
	}
	require.NoError(t, in.Close(t.Context()))
}
