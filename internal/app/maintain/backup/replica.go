package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// AddReplicas gives each listed server the replicated tables and the views that it lacks. A table gets
// the UUID that it has on the others, and so their path in Keeper: ClickHouse then fetches its rows.
func AddReplicas(ctx context.Context, config clickhouse.Config, added func(server string, objects int)) error {
	if config.Cluster == "" || len(config.Servers()) < 2 {
		return errors.New("set clickhouse.cluster, and list both the old and the new replicas in the ClickHouse address")
	}
	replicas := config.Replicas(ctx)
	for _, r := range replicas {
		if r.Err != nil {
			return r.Err
		}
	}
	if err := clickhouse.CheckPaths(replicas); err != nil {
		return err
	}
	model := slices.MaxFunc(replicas, func(a, b clickhouse.Replica) int { return len(a.Paths) - len(b.Paths) })
	if len(model.Paths) == 0 {
		return errors.New("no listed server has replicated tables: start a pipeline, which makes them on all")
	}
	db, err := clickhouse.Open(ctx, model.Config)
	if err != nil {
		return err
	}
	objects, err := listObjects(ctx, db)
	if err := errors.Join(err, db.Close()); err != nil {
		return err
	}
	for _, r := range replicas {
		lacking := slices.DeleteFunc(slices.Clone(objects), func(o Object) bool {
			return slices.Contains(r.Tables, o.Name) || !o.isView() && !strings.HasPrefix(o.Engine, "Replicated")
		})
		if err := addTo(ctx, r.Config, lacking); err != nil {
			return fmt.Errorf("%s: %w", r.Address, err)
		}
		added(r.Address, len(lacking))
	}
	return nil
}

func addTo(ctx context.Context, server clickhouse.Config, objects []Object) (err error) {
	const codeReplicaExists = 253
	server.Cluster = "" // the database is made on this server alone
	db, err := clickhouse.Open(ctx, server)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	create := func(o Object) error { return db.Exec(ctx, o.renamed("UUID "+clickhouse.Literal(o.UUID))) }
	// schema_migrations is what makes a server count as ready, so it comes last.
	last := slices.DeleteFunc(slices.Clone(objects), func(o Object) bool { return o.Name != "schema_migrations" })
	for _, o := range objects {
		if o.isView() || has(last, o.Name) {
			continue
		}
		if err := create(o); clickhouse.Code(err) == codeReplicaExists {
			return fmt.Errorf("%w; Keeper still knows the server that this one replaces: on another replica, run SYSTEM DROP REPLICA 'NAME' FROM DATABASE %s",
				err, clickhouse.Quote(db.Database))
		} else if err != nil {
			return fmt.Errorf("create %s: %w", o.Name, err)
		}
	}
	for name, err := range createViews(objects, create) {
		return fmt.Errorf("create %s: %w", name, err)
	}
	for _, o := range last {
		return create(o)
	}
	return nil
}
