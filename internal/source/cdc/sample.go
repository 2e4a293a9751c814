package cdc

import (
	"context"
	"slices"

	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
)

// Sample returns the last chunk of rows under each value of the key's first column, until it has n
// events. A table's first n rows would all be alike, and old; this takes one seek for each chunk.
func Sample(ctx context.Context, q mssql.Querier, options ScanOptions, n int) ([][]byte, error) {
	scan, err := OpenScan(ctx, q, options)
	if err != nil {
		return nil, err
	}
	scan.page.Order = slices.Clone(scan.page.Order)
	for i := range scan.page.Order {
		scan.page.Order[i].Descending = !scan.page.Order[i].Descending
	}
	var (
		sample [][]byte
		after  mssql.Key
	)
	for len(sample) < n {
		events, key, last, err := scan.read(ctx, q, after)
		if err != nil {
			return nil, err
		}
		sample = append(sample, events...)
		if last || len(events) == 0 {
			break
		}
		after = key[:1]
	}
	return sample, nil
}
