package doctor

import (
	"context"
	"fmt"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/onec/discover"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
)

// Mapping is what a pipeline file says of 1C's tables.
type Mapping struct {
	YearOffset int
	// Field returns the text at a path under onec_apdex, or "".
	Field func(path ...string) string
}

// Metadata holds a mapping against what init would find in the database now.
func (r *Report) Metadata(ctx context.Context, db *mssql.DB, m Mapping) {
	before := len(r.Findings)
	register := m.Field("measurements", "table")
	found, err := discover.Read(ctx, db.DB, discover.Choice{})
	if err == nil && !sameTable(register, found.Measurements) {
		r.Add(Warning, "mapping", fmt.Sprintf("measurements.table is %s, but by %s the register ЗамерыВремени is %s: 1C's report will not agree",
			register, found.Measurements.FoundBy, found.Measurements.Name), "unless that is meant, run `apdex-stream init` again for a new pipeline file")
	}
	if err != nil || !sameTable(register, found.Measurements) {
		found, err = discover.Read(ctx, db.DB, discover.Choice{Register: register, Catalog: m.Field("operations", "table")})
	}
	if err != nil {
		r.Add(Skipped, "mapping", "not compared with 1C's metadata: "+err.Error(), "`apdex-stream init --grants` prints the rights that this takes")
		return
	}
	if m.YearOffset != found.YearOffset {
		r.Add(Problem, "year-offset", fmt.Sprintf("year_offset is %d, and the infobase's is %d", m.YearOffset, found.YearOffset),
			fmt.Sprintf("set year_offset: %d", found.YearOffset))
	}
	r.compare(m, found.Measurements, "measurements")
	r.compare(m, found.Operations, "operations")
	r.compare(m, found.ProfileLines, "profiles", "lines")
	if len(r.Findings) == before {
		r.ok("mapping", "agrees with the infobase, whose register is known by %s", found.Measurements.FoundBy)
	}
}

func (r *Report) compare(m Mapping, table *discover.Table, section ...string) {
	field := func(key string) (path, value string) {
		parts := append(section[:len(section):len(section)], key)
		return strings.Join(parts, "."), m.Field(parts...)
	}
	path, named := field("table")
	if table == nil || named == "" {
		return
	}
	if !sameTable(named, table) {
		r.Add(Problem, "mapping", fmt.Sprintf("%s is %s, and the infobase keeps them in %s", path, named, table.Name),
			"run `apdex-stream init` again for a new pipeline file")
		return
	}
	for _, c := range table.Columns {
		if path, named := field(c.Key); named != "" && !strings.EqualFold(named, c.Name) {
			r.Add(Problem, "mapping", fmt.Sprintf("%s is %s, but %s is the column %s", path, named, c.Field, c.Name),
				fmt.Sprintf("set %s: %s", c.Key, c.Name))
		}
	}
}

func sameTable(named string, table *discover.Table) bool { return change.SameTable(named, table.Name) }
