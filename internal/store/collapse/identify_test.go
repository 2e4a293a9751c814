package collapse

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/tests/chtest"
)

func TestASortingKeyMustHoldAKeyOfTheSource(t *testing.T) {
	db := chtest.Connect(t, chtest.DSN(t))
	source := Source{Name: "dbo.t", Columns: []string{"OrderID", "day", "shop", "number"}, Keys: [][]string{{"OrderID"}, {"shop", "number"}}}
	for i, c := range []struct {
		key, script string
		identifies  bool
	}{
		{"order_id", "", true},
		{"(day, order_id)", "", true},
		{"(number, shop)", "", true},
		{"cityHash64(order_id)", "", true},
		{"k", "root.k = this.OrderID", true},
		{"k", "let id = this.OrderID\nroot.k = $id", true},
		{"k", `root = {"k": this.OrderID.string(), "day": this.day}`, true},
		{"day", "", false},
		{"(day, number)", "", false},
		{"intDiv(order_id, 10)", "", false},
		{"order_id % 10", "", false},
		{"day", "root.k = this.OrderID", false},
		{"k", "root.k = this.day\nroot.order_id = this.OrderID", false},
		{"k", `root = {"k": this.day}`, false},
	} {
		name := fmt.Sprint("t", i)
		require.NoError(t, db.Exec(t.Context(), "CREATE TABLE "+name+" (order_id Int32, day Int32, shop Int32, number Int32, k Int32, sign Int8) "+
			"ENGINE = CollapsingMergeTree(sign) ORDER BY "+c.key))
		table, err := Inspect(t.Context(), db, name)
		require.NoError(t, err)
		assert.Equal(t, c.identifies, table.Identifies(source, Script(c.script)) == nil, "%+v", c)
	}
}
