package discover

import (
	"context"
	"database/sql"
	"fmt"
	"strconv"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/source"
)

// Check holds a mapping against what init would find in the database now. setting returns the text at a
// path under onec_apdex, or "".
func Check(ctx context.Context, r *source.Report, db *sql.DB, setting func(path ...string) string) {
	before := len(r.Findings)
	register := setting("measurements", "table")
	found, err := Read(ctx, db, Choice{})
	if err == nil && !sameTable(register, found.Measurements) {
		r.Add(source.Warning, "mapping", fmt.Sprintf("measurements.table is %s, but by %s the register ЗамерыВремени is %s: 1C's report will not agree",
			register, found.Measurements.FoundBy, found.Measurements.Name), "unless that is meant, run `apdex-stream init` again for a new pipeline file")
	}
	if err != nil || !sameTable(register, found.Measurements) {
		found, err = Read(ctx, db, Choice{Register: register, Catalog: setting("operations", "table")})
	}
	if err != nil {
		r.Add(source.Skipped, "mapping", "not compared with 1C's metadata: "+err.Error(), "`apdex-stream init --grants` prints the rights that this takes")
		return
	}
	// The file has been linted, so what is not a number is the default.
	if offset, _ := strconv.Atoi(setting("year_offset")); offset != found.YearOffset {
		r.Add(source.Problem, "year-offset", fmt.Sprintf("year_offset is %d, and the infobase's is %d", offset, found.YearOffset),
			fmt.Sprintf("set year_offset: %d", found.YearOffset))
	}
	checkTable(r, setting, found.Measurements, "measurements")
	checkTable(r, setting, found.Operations, "operations")
	checkTable(r, setting, found.ProfileLines, "profiles", "lines")
	if len(r.Findings) == before {
		r.Pass("mapping", "agrees with the infobase, whose register is known by %s", found.Measurements.FoundBy)
	}
}

func checkTable(r *source.Report, setting func(...string) string, table *Table, section ...string) {
	field := func(key string) (path, value string) {
		parts := append(section[:len(section):len(section)], key)
		return strings.Join(parts, "."), setting(parts...)
	}
	path, named := field("table")
	if table == nil || named == "" {
		return
	}
	if !sameTable(named, table) {
		r.Add(source.Problem, "mapping", fmt.Sprintf("%s is %s, and the infobase keeps them in %s", path, named, table.Name),
			"run `apdex-stream init` again for a new pipeline file")
		return
	}
	for _, c := range table.Columns {
		if path, named := field(c.Key); named != "" && !strings.EqualFold(named, c.Name) {
			r.Add(source.Problem, "mapping", fmt.Sprintf("%s is %s, but %s is the column %s", path, named, c.Field, c.Name),
				fmt.Sprintf("set %s: %s", c.Key, c.Name))
		}
	}
}

func sameTable(named string, table *Table) bool { return change.SameTable(named, table.Name) }
