package debezium

import (
	"slices"
	"strings"
)

// Place tells apart tables of one name. A part that an event does not give is empty.
type Place struct {
	// Connector is its topic.prefix.
	Connector string `json:"connector"`
	Database  string `json:"database"`
	Schema    string `json:"schema"`
}

// String is the place as a pipeline file names it.
func (p Place) String() string { return p.Connector + "/" + p.Database + "/" + p.Schema }

// Differs reports whether the two are known to be different places.
func (p Place) Differs(other Place) bool {
	differs := func(a, b string) bool { return a != "" && b != "" && !strings.EqualFold(a, b) }
	return differs(p.Connector, other.Connector) || differs(p.Database, other.Database) || differs(p.Schema, other.Schema)
}

// ParsePlace reads what String gives.
func ParsePlace(text string) (Place, bool) {
	parts := strings.Split(text, "/")
	if len(parts) != 3 {
		return Place{}, false
	}
	return Place{parts[0], parts[1], parts[2]}, true
}

// Places are those whose events a pipeline takes. With none it takes all.
type Places []Place

// Have reports whether the pipeline takes the events of a place.
func (all Places) Have(p Place) bool {
	return len(all) == 0 || slices.ContainsFunc(all, func(listed Place) bool { return !listed.Differs(p) })
}
