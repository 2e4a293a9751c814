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

// setLists makes the lists of users and of clients from one answer, and that of versions from another.
func (a *breakdown) setLists(people, versions []apdex.Score, params url.Values) {
	list := func(into *[]apdex.Score, scores []apdex.Score, name string, limit int) (count int) {
		if params.Get(name) == "all" {
			limit = maxRows
		}
		*into = scores
		return cut(into, limit)
	}
	wanted := searchable(params.Get("find_user"))
	users := slices.DeleteFunc(apdex.PoolBy(people, func(g apdex.Group) apdex.Group { return apdex.Group{User: g.User} }),
		func(s apdex.Score) bool { return !strings.Contains(searchable(s.User), wanted) })
	a.Counts.Users = list(&a.Users, users, "users", topRows)
	a.Counts.Clients = list(&a.Clients, apdex.PoolBy(people, func(g apdex.Group) apdex.Group { return apdex.Group{Client: g.Client} }), "clients", sideRows)
	a.Counts.Versions = list(&a.Versions, apdex.PoolBy(versions, func(g apdex.Group) apdex.Group { return apdex.Group{Version: g.Version} }), "versions", sideRows)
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
