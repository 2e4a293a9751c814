package poll

import (
	"context"
	"slices"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/source/feed"
)

const mostCatalogRows = 100_000

// catalog is a small table, all of whose rows are kept in memory.
type catalog struct {
	*table
	// rows are those that have been sent, by hash. It is nil while the store's are not known.
	rows      map[uint64][]byte
	notBefore time.Time
}

// readCatalogs sends what the catalogs have gained and lost. It reports false if a large one has to rest.
func (r *reader) readCatalogs(ctx context.Context) (all bool, _ error) {
	const longestRest = 30 * time.Second
	all = true
	for _, c := range r.catalogs {
		if c.rows != nil && time.Now().Before(c.notBefore) {
			all = false
			continue
		}
		if err := r.readCatalog(ctx, c); err != nil {
			return false, err
		}
		c.notBefore = time.Now().Add(min(longestRest, time.Duration(len(c.rows))*time.Second/time.Duration(r.config.CheckRowsPerSecond)))
	}
	return all, nil
}

func (r *reader) readCatalog(ctx context.Context, c *catalog) error {
	at, now := r.stamp(), map[uint64][]byte{}
	var added, gone []row
	for page := (&cursor{}); !page.done; {
		rows, err := c.next(ctx, r.conn, page, mostPageRows)
		if err != nil {
			return err
		}
		for _, read := range rows {
			image, known := c.rows[read.hash]
			if !known {
				image = slices.Clone(read.image)
				added = append(added, row{image: image})
			}
			now[read.hash] = image
		}
		if len(now) > mostCatalogRows {
			return feed.Fatalf("%s has over %d rows and no column %s, so it is neither the register nor one of its catalogs: take it out of `tables`",
				c.Name, mostCatalogRows, r.config.WrittenAt)
		}
	}
	for hash, image := range c.rows {
		if now[hash] == nil {
			gone = append(gone, row{image: image})
		}
	}
	if len(gone) > 0 || c.rows == nil {
		if err := r.confirm(ctx, c.table); err != nil {
			return err
		}
	}
	// At one position a row that was read outranks a delete, so an edit ends as its new row.
	for op, rows := range map[byte][]row{'d': gone, 'r': added} {
		for page := range slices.Chunk(rows, mostPageRows) {
			if err := r.send(ctx, c.table, op, at, page, false); err != nil {
				return err
			}
		}
	}
	if c.rows == nil {
		if err := r.remove(ctx, c.table, at, time.Time{}, time.Time{}); err != nil {
			return err
		}
	}
	c.rows = now
	return nil
}
