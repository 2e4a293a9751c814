// Package discover finds 1C's time measurements in its database, where tables and columns
// have only numbers. It goes by the names in 1C's own metadata, then by the UUIDs of the standard
// subsystems library, then by the types of the columns, and stops rather than guess.
package discover

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Infobase is what a pipeline needs to know of a 1C database.
type Infobase struct {
	Database   string
	YearOffset int

	Measurements *Table
	// Operations is nil when there is no catalog; Profiles and ProfileLines are nil together.
	Operations, Profiles, ProfileLines *Table

	// Notes tell what could not be read or found, and what follows from it.
	Notes []string
}

// Table is a table and the columns of it that the product reads.
type Table struct {
	Schema string
	// Name never has the X1 suffix.
	Name string
	// Extended says that an extension has moved the rows to the table Name + "X1".
	Extended bool
	// Object is the name in 1C, if known.
	Object  string
	FoundBy Method
	Columns []Column

	owner string
}

// Column is a column, under the field of onec_apdex that takes it.
type Column struct {
	Key, Name string
	// Field is the name in 1C.
	Field string
}

// Choice names tables that the user has picked. Empty ones are searched for.
type Choice struct{ Register, Catalog string }

// Tables returns the tables that were found, the register first.
func (b *Infobase) Tables() []*Table {
	return slices.DeleteFunc([]*Table{b.Measurements, b.Operations, b.Profiles, b.ProfileLines},
		func(t *Table) bool { return t == nil })
}

// Column returns the name of the column under a key, or "".
func (t *Table) Column(key string) string {
	for _, c := range t.Columns {
		if c.Key == key {
			return c.Name
		}
	}
	return ""
}

// Stored returns the name of the table that holds the rows.
func (t *Table) Stored() string {
	if t.Extended {
		return t.Name + "X1"
	}
	return t.Name
}

// Template returns an infobase of the standard layout under names that no real one has.
func Template() *Infobase {
	number := 0
	blank := func(o object, name string) *Table {
		t := &Table{Schema: "dbo", Name: name, Object: o.russian}
		for _, f := range o.fields {
			if f.key == "" {
				continue
			}
			number++
			c := column{name: fmt.Sprintf("_Fld0%d", number)}
			if f.sqlType == "binary(16)" {
				c.name += "RRef"
			}
			t.Columns = append(t.Columns, f.bound(c))
		}
		return t
	}
	return &Infobase{Database: "INFOBASE", YearOffset: 2000, Measurements: blank(register, "_InfoRg0"), Operations: blank(operations, "_Reference0")}
}

// choose picks the standard objects among tables that have been identified and described.
func (b *Infobase) choose(tables []*table, choice Choice) (err error) {
	if b.Measurements, err = register.find(tables, choice.Register, "--register"); err != nil {
		return err
	}
	if b.Measurements == nil {
		return fmt.Errorf("none of the %d registers and catalogs that this login sees is the register ЗамерыВремени (TimeMeasurements): "+
			"the configuration needs the standard subsystem ОценкаПроизводительности, and the login needs VIEW DEFINITION", len(tables))
	}
	if b.Operations, err = operations.find(tables, choice.Catalog, "--catalog"); err != nil {
		return err
	}
	if b.Operations == nil {
		b.Notes = append(b.Notes, "There is no catalog КлючевыеОперации: operations go by UUID, with a target of 1 s, until `targets` names them.")
	}
	if err := b.chooseProfiles(tables); err != nil {
		b.Notes = append(b.Notes, fmt.Sprintf("Key-operation profiles are left out, so targets come from the catalog: %v.", err))
	}
	return nil
}

func (b *Infobase) chooseProfiles(tables []*table) error {
	lines, err := profileLines.find(tables, "", "")
	if doubt := (*AmbiguousError)(nil); errors.As(err, &doubt) {
		return fmt.Errorf("their lines could be any of %s", strings.Join(doubt.Candidates, "; "))
	}
	if err != nil {
		return err
	}
	if lines == nil {
		return errors.New("the configuration has none")
	}
	at := slices.IndexFunc(tables, func(t *table) bool { return strings.EqualFold(t.name, lines.owner) })
	if at < 0 || lines.Column("line") == "" {
		return fmt.Errorf("%s has no catalog or no line number", lines.Name)
	}
	owner := tables[at]
	b.ProfileLines = lines
	b.Profiles = &Table{Schema: owner.schema, Name: owner.name, Extended: owner.extended, Object: owner.object, FoundBy: lines.FoundBy}
	return nil
}
