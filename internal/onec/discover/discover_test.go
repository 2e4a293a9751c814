package discover_test

import (
	"database/sql"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/onec/discover"
	"github.com/apdex-stream/apdex-stream/internal/source/cdc/dba"
	"github.com/apdex-stream/apdex-stream/tests/infobase"
	"github.com/apdex-stream/apdex-stream/tests/standin"
)

var registerColumns = map[string]string{
	"operation": "_Fld29772RRef", "started_at": "_Fld29773", "session": "_Fld29774", "duration": "_Fld29776", "weight": "_Fld29777",
	"comment": "_Fld29778", "recorded_at": "_Fld29779", "user": "_Fld29781", "failed": "_Fld29783",
}

func create(t *testing.T, base infobase.Base) *standin.Source {
	t.Parallel()
	src := standin.New(t)
	require.NoError(t, base.CreateTables(t.Context(), src.SQL))
	require.NoError(t, base.CreateMetadata(t.Context(), src.SQL))
	return src
}

func with(objects ...infobase.Object) infobase.Base {
	return infobase.Base{Objects: objects, YearOffset: 2000}
}

func read(t *testing.T, db *sql.DB) *discover.Infobase {
	found, err := discover.Read(t.Context(), db, discover.Choice{})
	require.NoError(t, err)
	return found
}

func columns(table *discover.Table) map[string]string {
	all := map[string]string{}
	for _, c := range table.Columns {
		all[c.Key] = c.Name
	}
	return all
}

func requireStandard(t *testing.T, found *discover.Infobase, method discover.Method) {
	var names []string
	for _, table := range found.Tables() {
		names = append(names, table.Schema+"."+table.Name)
		require.Equal(t, method, table.FoundBy, table.Name)
	}
	require.Equal(t, []string{"dbo._InfoRg29771", "dbo._Reference105", "dbo._Reference29456", "dbo._Reference29456_VT29543"}, names)
	require.Equal(t, registerColumns, columns(found.Measurements))
	require.Equal(t, map[string]string{"name": "_Fld2001", "priority": "_Fld2003", "target": "_Fld2004", "per_unit": "_Fld2007"}, columns(found.Operations))
	require.Equal(t, map[string]string{"line": "_LineNo29544", "operation": "_Fld29545RRef", "target": "_Fld29546", "priority": "_Fld29547"}, columns(found.ProfileLines))
}

func TestWeakerEvidenceServesWhenStrongerIsMissing(t *testing.T) {
	for name, c := range map[string]struct {
		english bool
		damage  string
		method  discover.Method
		note    string
	}{
		"Russian":            {method: discover.ByName},
		"English":            {english: true, method: discover.ByName},
		"no Config":          {damage: "DROP TABLE dbo.Config", method: discover.ByUUID, note: "Config cannot be read"},
		"half of each file":  {damage: "DELETE FROM dbo.Config WHERE PartNo = 0", method: discover.ByUUID},
		"no Params":          {damage: "DROP TABLE dbo.Params", method: discover.ByShape, note: "DBNames in the table Params cannot be read"},
		"DBNames is garbled": {damage: "UPDATE dbo.Params SET BinaryData = 0xFFFF", method: discover.ByShape, note: "flate: corrupt input"},
	} {
		t.Run(name, func(t *testing.T) {
			base := with(infobase.Technological(), infobase.Register(), infobase.Operations(), infobase.Profiles())
			base.English = c.english
			src := create(t, base)
			if c.damage != "" {
				src.Exec(c.damage)
			}
			found := read(t, src.SQL)
			requireStandard(t, found, c.method)
			require.Equal(t, src.Name, found.Database)
			if c.note == "" {
				require.Empty(t, found.Notes)
			} else {
				require.Contains(t, found.Notes[0], c.note)
			}
		})
	}
}

func TestNamesWinOverUUIDsAndColumnOrder(t *testing.T) {
	for name, english := range map[string]bool{"Russian": false, "English": true} {
		t.Run(name, func(t *testing.T) {
			live, abandoned := infobase.Register().Copy(700, "ЗамерыВремени"), infobase.Register()
			live.EnglishName = "TimeMeasurements"
			slices.Reverse(live.Fields[4:])
			abandoned.Name, abandoned.EnglishName = "ЗамерыВремениАрхив", "TimeMeasurementsArchive"
			base := with(abandoned, live)
			base.English = english
			found := read(t, create(t, base).SQL).Measurements
			require.Equal(t, "_InfoRg700", found.Name)
			require.Equal(t, "_Fld708", found.Column("recorded_at"))
			require.Equal(t, "_Fld702", found.Column("started_at"))
		})
	}
}

func TestTheOldUUIDLineageIsKnownWithoutNames(t *testing.T) {
	register := infobase.OldLineage()
	slices.Reverse(register.Fields[4:])
	src := create(t, with(infobase.Technological(), register, infobase.Operations(), infobase.Profiles()))
	src.Exec("DELETE FROM dbo.Config")
	requireStandard(t, read(t, src.SQL), discover.ByUUID)
}

func TestADeadRegisterUnderTheOldUUIDIsPassedOver(t *testing.T) {
	dead := infobase.OldLineage()
	dead.Number, dead.Name = 18663, "УдалитьЗамерыВремени2"
	dead.Fields = slices.DeleteFunc(dead.Fields, func(f infobase.Field) bool { return slices.Contains([]int{29775, 29777, 29778, 29783}, f.Number) })
	for i := range dead.Fields {
		dead.Fields[i].Number = 18664 + i
	}
	src := create(t, with(dead, infobase.Register(), infobase.Operations(), infobase.Profiles()))
	src.Exec("DELETE FROM dbo.Config")
	requireStandard(t, read(t, src.SQL), discover.ByUUID)
}

func TestAnExtensionsTwinIsPreferredAndARestructuringIgnored(t *testing.T) {
	src := create(t, infobase.Standard())
	extended := infobase.Register()
	extended.Fields = append(extended.Fields, infobase.Field{Number: 90001, Type: "nvarchar(20)"})
	src.Exec(extended.DDL("X1") + infobase.Profiles().DDL("X1") + infobase.Operations().DDL("NG"))
	src.Exec("ALTER TABLE dbo._InfoRg29771 DROP COLUMN _Fld29783")

	found := read(t, src.SQL)
	requireStandard(t, found, discover.ByName)
	require.Equal(t, "_InfoRg29771X1", found.Measurements.Stored())
	require.Equal(t, "_Reference105", found.Operations.Stored())
	require.Equal(t, "_Reference29456_VT29543X1", found.ProfileLines.Stored())
}

func TestTheYearOffsetIsRead(t *testing.T) {
	for name, c := range map[string]struct{ stored, want int }{"2000": {2000, 2000}, "0": {0, 0}, "no table": {-1, 0}} {
		t.Run(name, func(t *testing.T) {
			base := infobase.Standard()
			base.YearOffset = c.stored
			require.Equal(t, c.want, read(t, create(t, base).SQL).YearOffset)
		})
	}
}

func TestTwinRegistersAreListedUntilOneIsChosen(t *testing.T) {
	src := create(t, with(infobase.Register().Copy(100, "ЗамерыСклада"), infobase.Register().Copy(200, "ЗамерыКассы")))
	_, err := discover.Read(t.Context(), src.SQL, discover.Choice{})
	var doubt *discover.AmbiguousError
	require.ErrorAs(t, err, &doubt)
	require.Equal(t, []string{"_InfoRg100 (ЗамерыСклада), 12 fields", "_InfoRg200 (ЗамерыКассы), 12 fields"}, doubt.Candidates)
	require.ErrorContains(t, err, "--register")

	found, err := discover.Read(t.Context(), src.SQL, discover.Choice{Register: "dbo._inforg200"})
	require.NoError(t, err)
	require.Equal(t, "_Fld205", found.Measurements.Column("duration"))
	require.Nil(t, found.Operations)
	require.Len(t, found.Notes, 2)

	_, err = discover.Read(t.Context(), src.SQL, discover.Choice{Register: "_InfoRg300"})
	require.ErrorContains(t, err, "--register _InfoRg300: the database has no such table")
}

func TestWhatIsNotTheRegisterIsRefused(t *testing.T) {
	old := infobase.OldLineage()
	old.Fields[1].Type = "datetime2(0)"
	for want, base := range map[string]infobase.Base{
		"_InfoRg25587 (ЗамерыВремениТехнологические), 11 fields":     with(infobase.Technological()),
		"ДатаНачалаЗамера (_Fld29773) is datetime2 where numeric(14": with(old),
		"needs the standard subsystem ОценкаПроизводительности":      with(infobase.Operations()),
		"sees no 1C tables": with(),
	} {
		t.Run(want, func(t *testing.T) {
			_, err := discover.Read(t.Context(), create(t, base).SQL, discover.Choice{})
			require.ErrorContains(t, err, want)
		})
	}
}

func TestThePrintedGrantsAreEnoughAndTheOffsetIsNeverGuessed(t *testing.T) {
	src := create(t, infobase.Standard())
	login := "init_" + src.Name
	grants, err := dba.Plan{Login: login}.Script(dba.InitGrants)
	require.NoError(t, err)
	src.Exec("CREATE LOGIN [" + login + "] WITH PASSWORD = 'Init-pass-1'")
	src.Exec(grants)
	db, err := sql.Open("sqlserver", src.DSNAs(login, "Init-pass-1"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	requireStandard(t, read(t, db), discover.ByName)

	src.Exec("REVOKE SELECT ON dbo._YearOffset FROM [" + login + "]")
	_, err = discover.Read(t.Context(), db, discover.Choice{})
	require.ErrorContains(t, err, "grant it SELECT on dbo._YearOffset")
}
