package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/apdex-stream/apdex-stream/internal/app/config"
	"github.com/apdex-stream/apdex-stream/internal/app/config/envfile"
	"github.com/apdex-stream/apdex-stream/internal/app/pipelinefile"
	"github.com/apdex-stream/apdex-stream/internal/app/scaffold"
	"github.com/apdex-stream/apdex-stream/internal/app/scaffold/editorschema"
	"github.com/apdex-stream/apdex-stream/internal/onec/discover"
	"github.com/apdex-stream/apdex-stream/internal/redact"
	"github.com/apdex-stream/apdex-stream/internal/source/cdc/dba"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

func initCommand() *cli.Command {
	return &cli.Command{
		Name:  "init",
		Usage: "Find the measurements in a 1C database, and write a pipeline file and the DBA's scripts",
		Description: "For the domain orders it connects through the variable ORDERS_MSSQL_DSN, from secrets.env or the environment, such as\n" +
			"Server=host;Database=name;User ID=user;Password=secret. Without one it writes a template. It only reads from\n" +
			"SQL Server. It makes a password for the pipeline's own login, and puts that login's string in the variable's place\n" +
			"in secrets.env. It overwrites nothing else.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "domain", Usage: "a short `NAME` for this infobase, such as orders", DefaultText: "with --table, the table's"},
			&cli.StringFlag{Name: "dsn", Usage: "connect with this `STRING`, not the variable's; other users of the machine can see it"},
			&cli.BoolFlag{Name: "kafka", Usage: "read through Debezium and Kafka, and write the connector's configuration"},
			&cli.StringFlag{Name: "table", Usage: "mirror this ordinary `TABLE`, such as dbo.orders, and write the definition of its ClickHouse table"},
			&cli.BoolFlag{Name: "create", Usage: "with --table, also create that table in ClickHouse"},
			&cli.StringFlag{Name: "dir", Value: ".", Usage: "write into `FOLDER`"},
			&cli.StringFlag{Name: "time-zone", Usage: "the IANA `ZONE` of days in reports, such as Europe/Moscow", DefaultText: "the other domains', or this machine's"},
			&cli.StringFlag{Name: "login", Usage: "the `LOGIN` that the scripts set up; DOMAIN\\user for a Windows one", DefaultText: dba.LoginPrefix + "NAME"},
			&cli.StringFlag{Name: "register", Usage: "take this `TABLE` as the measurement register, when several fit"},
			&cli.StringFlag{Name: "catalog", Usage: "take this `TABLE` as the key-operation catalog, when several fit"},
			&cli.BoolFlag{Name: "grants", Usage: "only print the rights that init needs in SQL Server"},
			&cli.StringSliceFlag{Name: "env-file", Aliases: []string{"e"}, Usage: "set environment variables from `FILE`"},
		},
		Action: runInit,
	}
}

func runInit(c *cli.Context) error {
	if c.Bool("grants") {
		grants, err := dba.Plan{Login: cmp.Or(c.String("login"), "USER")}.Script(dba.InitGrants)
		if err == nil {
			_, err = io.WriteString(c.App.Writer, grants)
		}
		return err
	}
	project, err := projectFromFlags(c)
	if err != nil {
		return err
	}
	if err := readVariables(c, &project); err != nil {
		return err
	}
	var found string
	switch dsn := cmp.Or(c.String("dsn"), os.Getenv(project.Variable("MSSQL_DSN"))); {
	case dsn != "":
		if err := discoverInto(c, &project, dsn); err != nil {
			return err
		}
		if found, err = project.Found(); err != nil {
			return err
		}
	case project.Mirror != nil:
		return fmt.Errorf("--table reads the table's columns: put %s=Server=HOST;Database=NAME;User ID=USER;Password=PASSWORD in %s",
			project.Variable("MSSQL_DSN"), project.Secrets)
	}
	schema, err := editorschema.Generate()
	if err != nil {
		return err
	}
	written, err := project.Write(schema)
	if err != nil {
		return err
	}
	project.Created = c.Bool("create")
	if project.Created {
		if err := createMirror(c, project); err != nil {
			return fmt.Errorf("the files are written, but the table was not created: %w", err)
		}
	}
	next, err := project.Next()
	if err == nil {
		_, err = io.WriteString(c.App.Writer, found+written+next)
	}
	return err
}

// projectFromFlags returns the project of a template.
func projectFromFlags(c *cli.Context) (p scaffold.Project, _ error) {
	p = scaffold.Project{
		Domain: c.String("domain"), Base: discover.Template(), Template: true, Kafka: c.Bool("kafka"),
		Dir: c.String("dir"), Windows: runtime.GOOS == "windows",
	}
	if c.IsSet("table") {
		name, err := mssql.ParseName(c.String("table"))
		if err != nil {
			return p, err
		}
		p.Domain, p.Mirror = cmp.Or(p.Domain, strings.ToLower(name.Table)), &mssql.Table{Name: name}
	}
	p.Login = cmp.Or(c.String("login"), dba.LoginPrefix+strings.ReplaceAll(p.Domain, "-", "_"))
	p.TimeZone = cmp.Or(c.String("time-zone"), zoneOfDomains(p.Dir), scaffold.LocalZone())
	_, zoneErr := time.LoadLocation(p.TimeZone)
	switch {
	case p.Domain == "" || c.Args().Present():
		return p, errors.New("init takes a short name for the infobase, and no arguments: apdex-stream init --domain orders")
	case zoneErr != nil || p.TimeZone == "Local":
		return p, fmt.Errorf("--time-zone %q is unknown: give an IANA name such as Europe/Moscow", p.TimeZone)
	case p.Mirror != nil && (p.Kafka || c.IsSet("register") || c.IsSet("catalog") || c.IsSet("time-zone")):
		return p, errors.New("--table reads one table straight from SQL Server: leave out --kafka, --register, --catalog and --time-zone")
	case p.Mirror == nil && c.Bool("create"):
		return p, errors.New("--create goes with --table: a domain's pipeline creates its tables itself")
	}
	return p, scaffold.CheckDomain(p.Domain)
}

// zoneOfDomains returns the time zone that most of a folder's domains have, or "".
func zoneOfDomains(dir string) (zone string) {
	locations, _ := pipelinefile.Discover(filepath.Join(dir, "pipelines")) // there may be none yet
	counts := map[string]int{}
	for _, location := range locations {
		file, err := new(pipelinefile.Loader).Read(location.Path)
		if err != nil {
			continue
		}
		mapping, _ := file.Processor("onec_apdex")
		if named := mapping.Text("time_zone"); named != "" {
			counts[named]++
			if counts[named] > counts[zone] {
				zone = named
			}
		}
	}
	return zone
}

// readVariables applies the files of variables, and finds the one whose connection string would win.
func readVariables(c *cli.Context, p *scaffold.Project) error {
	variable, named := p.Variable("MSSQL_DSN"), flagValues(c, "env-file")
	p.Exported = os.Getenv(variable) != ""
	base := filepath.Join(p.Dir, envfile.Secrets)
	p.Secrets = base
	for i, path := range append([]string{envfile.Secrets, base}, envfile.Expand(named)...) {
		variables, err := envfile.Read(path)
		if err != nil {
			return err
		}
		if _, has := variables[variable]; has {
			p.Secrets = path
			if i < 2 {
				base = path
			}
		}
	}
	return envfile.ApplyOver(base, named...)
}

func discoverInto(c *cli.Context, project *scaffold.Project, dsn string) (err error) {
	redact.RememberDSN(dsn)
	if project.Connection, err = mssql.ParseDSN(dsn); err != nil {
		return err
	}
	db, err := mssql.Open(dsn)
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	if err := db.PingContext(c.Context); err != nil {
		fix := mssql.ConnectionFix(err)
		if project.Connection.User == project.Login && mssql.Number(err) != 0 {
			fix = "this is the pipeline's own login, which enable.sql creates; until then, give init the string of 1C's login or an administrator's"
		}
		return fmt.Errorf("cannot use SQL Server at %s: %w\nFix: %s", db.Address, err, fix)
	}
	if project.Mirror != nil {
		err = describeMirror(c.Context, db, project)
	} else {
		project.Base, err = discover.Read(c.Context, db.DB, discover.Choice{Register: c.String("register"), Catalog: c.String("catalog")})
	}
	if err != nil {
		return err
	}
	project.Template = false
	exists, err := mssql.LoginExists(c.Context, db, project.Login)
	if err != nil {
		return err
	}
	return project.ChoosePassword(exists)
}

func describeMirror(ctx context.Context, db *mssql.DB, project *scaffold.Project) error {
	database, err := mssql.ReadDatabase(ctx, db)
	if err != nil {
		return err
	}
	project.Base = &discover.Infobase{Database: database.Name}
	*project.Mirror, err = mssql.Resolve(ctx, db, project.Mirror.Name)
	return err
}

func createMirror(c *cli.Context, project scaffold.Project) error {
	s, err := config.Load(filepath.Join(project.Dir, config.DefaultPath))
	if err != nil {
		return err
	}
	if s.ClickHouse.Cluster != "" {
		return fmt.Errorf("on a cluster, add ON CLUSTER and a Replicated engine to %s, and run it yourself", project.MirrorPath())
	}
	ddl, err := project.MirrorDDL()
	if err != nil {
		return err
	}
	return withClickHouse(c, s.ClickHouse, func(db *clickhouse.DB) error { return db.Exec(c.Context, ddl) })
}
