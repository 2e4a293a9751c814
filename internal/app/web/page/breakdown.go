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

// readLists adds the users, the clients, the versions and the releases to a batch.
func (a *breakdown) readLists(b batch, q apdex.Query, params url.Values) {
	list := func(into *[]apdex.Score, count *int, by apdex.Key, name string, limit int) {
		if params.Get(name) == "all" {
			limit = maxRows
		}
		query := q
		query.By, query.Brief = []apdex.Key{by}, true
		b.Go(func() (err error) {
			*into, err = apdex.Scores(b.ctx, b.db, query)
			if by == apdex.ByUser {
				wanted := searchable(params.Get("find_user"))
				*into = slices.DeleteFunc(*into, func(s apdex.Score) bool { return !strings.Contains(searchable(s.User), wanted) })
			}
			*count = cut(into, limit)
			return err
		})
	}
	list(&a.Users, &a.Counts.Users, apdex.ByUser, "users", topRows)
	list(&a.Clients, &a.Counts.Clients, apdex.ByClient, "clients", sideRows)
	list(&a.Versions, &a.Counts.Versions, apdex.ByVersion, "versions", sideRows)
	b.Go(func() error {
		releases, err := apdex.Releases(b.ctx, b.db, a.Domain.Name, a.Frame.Period)
		a.Releases, a.Counts.Releases = newestReleases(releases), len(releases)
		return err
	})
}

func searchable(name string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "ё", "е")
}
