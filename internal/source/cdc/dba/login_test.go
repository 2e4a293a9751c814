package dba

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The expected value is the published example of this format.
func TestAPasswordIsHashedAsSQLServerDoes(t *testing.T) {
	hash, err := hashPassword("hashcat", []byte{1, 2, 3, 4})
	require.NoError(t, err)
	require.Equal(t, "0x02000102030434ea1b17802fd95ea6316bd61d2c94622ca3812793e8fb1672487b5c904a45a31b2ab4a78890d563d2fcf5663e46fe797d71550494be50cf4915d3f4d55ec375",
		strings.ToLower(hash))
}
