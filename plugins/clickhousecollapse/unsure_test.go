package clickhousecollapse

import (
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/store/replica"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
)

func TestAPartThatVanishesAfterAnInsertOfUnknownFateIsSettledAgain(t *testing.T) {
	t.Parallel()
	dsn := chtest.DSN(t)
	db := withTable(t, dsn)
	exec := func(statement string) { require.NoError(t, db.Exec(t.Context(), statement)) }
	// The view fails after the table has its part, as a commit does when Keeper's reply is lost.
	exec("CREATE TABLE sink (n UInt8) ENGINE = Null")
	exec("CREATE MATERIALIZED VIEW unknown TO sink AS SELECT throwIf(id > 0, 'unknown status', toInt16(319)) AS n FROM t " +
		"SETTINGS allow_custom_error_code_in_throwif = 1")
	o := start(t, dsn+"?allow_custom_error_code_in_throwif=1", "{table: t, replica_margin: 4s}")
	written := make(chan error, 1)
	go func() { written <- o.WriteBatch(t.Context(), service.MessageBatch{put(1, 1, 1), put(1, 2, 1)}) }()
	eventually(t, func() bool { return o.pipeline.Stalled() != nil })
	exec("DROP VIEW unknown")
	require.NoError(t, <-written)

	exec("TRUNCATE TABLE t")
	eventually(t, func() bool {
		status, err := replica.Read(t.Context(), db, "")
		return err == nil && !status.Open
	})
	require.Equal(t, []string{"(1,1,1)", "(2,1,1)"}, net(t, db))
}
