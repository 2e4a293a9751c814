package checkpoint

import (
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyALocalProcessThatIsGoneCountsAsExited(t *testing.T) {
	host, err := os.Hostname()
	require.NoError(t, err)
	child := exec.Command("go", "version")
	require.NoError(t, child.Run())
	gone := strconv.Itoa(child.Process.Pid)
	var mine Record[int]
	mine.Claim()

	assert.True(t, (&Record[int]{Holder: host + ":" + gone}).HolderExited())
	assert.True(t, (&Record[int]{Holder: mine.Holder, token: "an earlier process with this pid"}).HolderExited())
	assert.False(t, mine.HolderExited())
	assert.False(t, (&Record[int]{Holder: host + ":" + strconv.Itoa(os.Getppid())}).HolderExited())
	assert.False(t, (&Record[int]{Holder: "elsewhere:" + gone}).HolderExited())
}
