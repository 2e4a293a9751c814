package page

import (
	"net/url"
	"slices"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
)

const (
	// topRows is the length of the page's short lists, and sideRows of two that share the room of one.
	topRows  = 10
	sideRows = 5
	// maxRows bounds a list of users, clients or versions that was asked for in full.
	maxRows = 500
	// maxOperations bounds a list of operations. A large configuration has about a thousand.
	maxOperations = 3000
)

// counts are the lengths that an answer's lists had before they were cut.
type counts struct {
	Operations int `json:"operations"`
	Users      int `json:"users"`
	Clients    int `json:"clients"`
	Versions   int `json:"versions"`
	Releases   int `json:"releases"`
}

// cut keeps the first rows of a list, and returns how many it had.
func cut[Row any](rows *[]Row, limit int) int {
	count := len(*rows)
	*rows = (*rows)[:min(count, limit)]
	return count
}

// breakdown is what the views of a domain and of an operation both have.
type breakdown struct {
	scope
	incidentList
	Total    *apdex.Score    `json:"total"`
	Timeline []point         `json:"timeline"`
	Releases []apdex.Release `json:"releases"`
	Users    []apdex.Score   `json:"users"`
	Clients  []apdex.Score   `json:"clients"`
	Versions []apdex.Score   `json:"versions"`
	Counts   counts          `json:"counts"`
}

// newBreakdown has empty lists, as a partial answer shows them.
func newBreakdown(s scope) breakdown {
	return breakdown{scope: s, Releases: []apdex.Release{}, Users: []apdex.Score{}, Clients: []apdex.Score{}, Versions: []apdex.Score{}}
}

// readAudience adds the users, the clients and the versions to a batch, and the total if there is a place for it.
func (a *breakdown) readAudience(b batch, q apdex.Query, params url.Values, total **apdex.Score) {
	b.Go(func() error {
		audience, err := apdex.ReadAudience(b.ctx, b.db, q)
		if total != nil {
			*total = audience.Total
		}
		wanted := searchable(params.Get("find_user"))
		a.Users = slices.DeleteFunc(audience.Users, func(s apdex.Score) bool { return !strings.Contains(searchable(s.User), wanted) })
		a.Clients, a.Versions = audience.Clients, audience.Versions
		length := func(name string, short int) int {
			if params.Get(name) == "all" {
				return maxRows
			}
			return short
		}
		a.Counts.Users = cut(&a.Users, length("users", topRows))
		a.Counts.Clients = cut(&a.Clients, length("clients", sideRows))
		a.Counts.Versions = cut(&a.Versions, length("versions", sideRows))
		return err
	})
}

func (a *breakdown) readReleases(b batch) {
	b.Go(func() error {
		releases, err := apdex.Releases(b.ctx, b.db, a.Domain.Name, a.Frame.Period)
		a.Releases, a.Counts.Releases = newestReleases(releases), len(releases)
		return err
	})
}

func searchable(name string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "ё", "е")
}
