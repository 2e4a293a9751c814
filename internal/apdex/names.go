package apdex

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"github.com/xrash/smetrics"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// UnknownName is a name that matches nothing.
type UnknownName struct {
	What, Name string
	// Nearest are a few of the names that exist, the most alike first.
	Nearest []string
}

func (e *UnknownName) Error() string {
	text := fmt.Sprintf("there is no %s %q", e.What, e.Name)
	if len(e.Nearest) == 0 {
		return text + ", nor any other"
	}
	quoted := make([]string, len(e.Nearest))
	for i, name := range e.Nearest {
		quoted[i] = strconv.Quote(name)
	}
	return text + "; the nearest: " + strings.Join(quoted, ", ")
}

// fold makes equal the names that people take for one. The views fold in the same way.
func fold(name string) string {
	return strings.ReplaceAll(strings.ToLower(strings.Trim(name, " ")), "ё", "е")
}

// Match returns the known name that was typed, or else those that differ from it only in letter case or
// in е for ё. With none, the error is an *UnknownName.
func Match(what, typed string, known []string) ([]string, error) {
	if slices.Contains(known, typed) {
		return []string{typed}, nil
	}
	known = slices.Compact(slices.Sorted(slices.Values(known)))
	wanted := fold(typed)
	if found := slices.DeleteFunc(slices.Clone(known), func(name string) bool { return fold(name) != wanted }); len(found) > 0 {
		return found, nil
	}
	const offered, longest = 3, 400
	distances := map[string]int{}
	for _, name := range known {
		folded := fold(name)
		// One that holds all that was typed is nearer than any misspelling.
		if !strings.Contains(folded, wanted) {
			distances[name] = smetrics.WagnerFischer(wanted[:min(len(wanted), longest)], folded[:min(len(folded), longest)], 1, 1, 1)
		}
	}
	slices.SortStableFunc(known, func(a, b string) int { return cmp.Compare(distances[a], distances[b]) })
	return nil, &UnknownName{what, typed, known[:min(len(known), offered)]}
}

// MatchOne is Match for a name that must stand for one thing.
func MatchOne(what, typed string, known []string) (string, error) {
	found, err := Match(what, typed, known)
	switch {
	case err != nil:
		return "", err
	case len(found) > 1:
		return "", &UnknownName{what, typed, found}
	}
	return found[0], nil
}

// Resolve returns the filter with each name but the domains' as it is stored, or an *UnknownName.
func (f Filter) Resolve(ctx context.Context, db *clickhouse.DB) (_ Filter, err error) {
	if f.Operations, err = resolveOperations(ctx, db, f.Domains, f.Operations); err != nil {
		return f, err
	}
	if f.Users, err = resolveValues(ctx, db, f.Domains, ByUser, f.Users); err != nil {
		return f, err
	}
	if f.Clients, err = resolveValues(ctx, db, f.Domains, ByClient, f.Clients); err != nil {
		return f, err
	}
	f.Versions, err = resolveValues(ctx, db, f.Domains, ByVersion, f.Versions)
	return f, err
}

// resolveOperations takes a UUID, a name, or else the title that 1C shows.
func resolveOperations(ctx context.Context, db *clickhouse.DB, domains, typed []string) (resolved []string, _ error) {
	if len(typed) == 0 {
		return nil, nil
	}
	operations, err := all[struct {
		Name  string `ch:"operation"`
		Title string `ch:"title"`
	}](ctx, db, "operation_names", domains)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, o := range operations {
		names = append(names, o.Name)
	}
	for _, text := range typed {
		found, err := Match("operation", text, names)
		if id, notID := uuid.Parse(text); err != nil && notID == nil {
			found = []string{id.String()}
		}
		for _, o := range operations {
			if err != nil && fold(o.Title) == fold(text) {
				found = append(found, o.Name)
			}
		}
		if len(found) == 0 {
			return nil, err
		}
		resolved = append(resolved, found...)
	}
	return resolved, nil
}

// resolveValues reads a whole column only for a value that is not stored as it was typed.
func resolveValues(ctx context.Context, db *clickhouse.DB, domains []string, column Key, typed []string) (resolved []string, _ error) {
	read := func(exact *string) (values []string, _ error) {
		type row struct {
			Value string `ch:"value"`
		}
		err := each(ctx, db, "values", struct {
			Column  Key
			Domains []string
			Exact   *string
		}{column, domains, exact}, func(r row) { values = append(values, r.Value) })
		return values, err
	}
	for _, text := range typed {
		known, err := read(&text)
		if err == nil && len(known) == 0 {
			known, err = read(nil)
		}
		if err != nil {
			return nil, err
		}
		found, err := Match(strings.TrimPrefix(string(column), "config_"), text, known)
		if err != nil {
			return nil, err
		}
		resolved = append(resolved, found...)
	}
	return resolved, nil
}

// UnknownTargets returns the names in a domain's settings that match nothing in its catalogs.
func UnknownTargets(ctx context.Context, db *clickhouse.DB, domain string) (unknown []error, _ error) {
	type row struct {
		Profile    string   `ch:"profile"`
		Overrides  []string `ch:"overrides"`
		Profiles   []string `ch:"profiles"`
		Operations []string `ch:"operations"`
	}
	check := func(what, name string, known []string) {
		// An empty catalog has not been read yet.
		if _, err := Match(what, name, known); err != nil && name != "" && len(known) > 0 {
			unknown = append(unknown, err)
		}
	}
	err := each(ctx, db, "target_names", domain, func(r row) {
		check("profile", r.Profile, r.Profiles)
		for _, name := range r.Overrides {
			check("key operation", name, r.Operations)
		}
	})
	return unknown, err
}
