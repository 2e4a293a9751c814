package pipelinefile

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

const storedNamesSQL = `SELECT groupArray(pipeline) FROM (
	SELECT toString(pipeline) AS pipeline
	FROM (SELECT pipeline, domain, toDateTime(updated_at) AS at FROM pipeline_health UNION ALL SELECT pipeline, domain, toDateTime(updated_at) FROM dead_letters)
	WHERE domain = $1 AND ($1 != '' OR has($2, pipeline))
	GROUP BY pipeline
	ORDER BY if($1 = '', length(pipeline), max(toUnixTimestamp(at))) DESC, has($2, pipeline) DESC)`

// StoredNames returns the names under which the file has run against a store, the present one first.
//
// A pipeline is named by whoever runs it: `streams pipelines` calls pipelines/east/sales.yaml east_sales,
// which its path alone does not tell. So a command asks the store, by the file's domain, or with none
// for the longest ending of its path.
func (f *File) StoredNames(ctx context.Context, db *clickhouse.DB) (names []string, _ error) {
	if f.Running {
		return []string{f.Name}, nil
	}
	endings := []string{f.Name}
	absolute, err := filepath.Abs(f.Path)
	for dir := filepath.Dir(absolute); err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		endings = append(endings, filepath.Base(dir)+"_"+endings[len(endings)-1])
	}
	err = db.QueryRow(ctx, storedNamesSQL, f.Domain(), endings).Scan(&names)
	switch {
	case err != nil && clickhouse.Code(err) != clickhouse.CodeUnknownTable:
		return nil, fmt.Errorf("read the pipelines' names: %w", err)
	case len(names) == 0:
		return endings[:1], nil
	case f.Domain() == "":
		return names[:1], nil
	}
	return names, nil
}
