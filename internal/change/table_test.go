package change

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestATableIsTheSameWhateverItsCaseQuotingOrTwin(t *testing.T) {
	for _, name := range []string{"_InfoRg7", "_inforg7x1", "DBO._InfoRg7X1", "[dbo].[_InfoRg7]", `"dbo"."_InfoRg7"`} {
		assert.True(t, SameTable("dbo._InfoRg7", name), name)
		assert.True(t, SameTable(name, "_InfoRg7X1"), name)
	}
	for a, b := range map[string]string{"dbo._InfoRg7": "old._InfoRg7", "_InfoRg7": "_InfoRg71", "_InfoRg7NG": "_InfoRg7", "box1": "bo"} {
		assert.False(t, SameTable(a, b), a)
	}
}
