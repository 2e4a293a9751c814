package cdc_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const secondInstance = `EXEC sys.sp_cdc_enable_table @source_schema = N'dbo', @source_name = N'_Reg', @role_name = NULL, @capture_instance = N'reg_2'`

func TestANewCaptureInstanceTakesOverWithNoChangeLostOrRepeated(t *testing.T) {
	r := newRig(t)
	r.config.StopOnGap = true
	r.follow().stop()
	r.insert(1, 1)
	r.src.Exec(`ALTER TABLE dbo._Reg ADD extra nvarchar(10) NULL`)
	r.src.Exec(`INSERT INTO dbo._Reg (id, v, extra) VALUES (2, N'old instance', N'unseen')`)
	r.src.Exec(secondInstance)
	r.src.Exec(`INSERT INTO dbo._Reg (id, v, extra) VALUES (3, N'both', N'seen')`)
	p := r.follow()

	r.src.Exec(`EXEC sys.sp_cdc_disable_table @source_schema = N'dbo', @source_name = N'_Reg', @capture_instance = N'dbo__Reg'`)
	r.insert(4, 4)
	r.converge()
	require.Equal(t, []string{"c 1:row 1", "c 2:old instance", "c 3:both", "c 4:row 4"}, r.story())
	assert.Nil(t, r.all()[1].After.Extra)
	assert.Equal(t, new("seen"), r.all()[2].After.Extra)
	assert.Contains(t, p.logged(), "from the capture instance dbo__Reg to reg_2")
}

func TestAHandOverNeedsNoRestart(t *testing.T) {
	r := newRig(t)
	r.config.StopOnGap = true
	r.follow()
	r.src.Exec(`ALTER TABLE dbo._Reg ADD extra nvarchar(10) NULL`)
	r.insert(1, 1)
	r.src.Exec(secondInstance)
	r.src.Exec(`INSERT INTO dbo._Reg (id, v, extra) VALUES (2, N'new', N'seen')`)
	r.converge()
	require.Equal(t, []string{"c 1:row 1", "c 2:new"}, r.story())
	assert.Equal(t, new("seen"), r.all()[1].After.Extra)
}

func TestANewlyMappedColumnIsFilledInForStoredRows(t *testing.T) {
	t.Parallel()
	for name, enable := range map[string]bool{"once the DBA has captured it": false, "with enable_capture": true} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.mapped = []string{"id", "v"}
			r.insert(1, 2)
			r.follow().stop()
			r.src.Exec(`ALTER TABLE dbo._Reg ADD extra nvarchar(10) NULL`)
			r.src.Exec(`UPDATE dbo._Reg SET extra = N'filled' WHERE id = 1; DELETE FROM dbo._Reg WHERE id = 2`)

			r.mapped, r.config.EnableCapture = []string{"id", "v", "EXTRA"}, enable
			if p := r.start(); !enable {
				p.waitsFor("lacks the column EXTRA")
				r.src.Exec(secondInstance)
			}
			r.converge()
			assert.True(t, slices.ContainsFunc(r.all(), func(e event) bool { return e.Op == "r" && assert.ObjectsAreEqual(new("filled"), e.After.Extra) }))
		})
	}
}

func TestAMappedColumnThatDisappearsStopsThePipelineBeforeAnyRowLacksIt(t *testing.T) {
	r := newRig(t)
	r.mapped, r.config.CheckInterval = []string{"id", "v"}, patience
	p := r.follow()
	r.src.Exec(`ALTER TABLE dbo._Reg DROP COLUMN v`)
	r.src.Exec(`INSERT INTO dbo._Reg (id) VALUES (1)`)
	assert.ErrorContains(t, p.failure(), "dbo._Reg has no column v, which the pipeline maps; it has part, id")
	assert.Empty(t, r.all())
}

func TestAnUnmappedColumnMayDisappear(t *testing.T) {
	r := newRig(t)
	r.mapped = []string{"id"}
	r.follow()
	r.src.Exec(`ALTER TABLE dbo._Reg DROP COLUMN v`)
	r.src.Exec(`INSERT INTO dbo._Reg (id) VALUES (1)`)
	r.until("the row comes", func() bool { return slices.Equal(r.story(), []string{"c 1:"}) })
}
