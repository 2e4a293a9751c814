package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/apdex-stream/apdex-stream/internal/app/config"
	"github.com/apdex-stream/apdex-stream/internal/app/config/envfile"
	"github.com/apdex-stream/apdex-stream/internal/app/pipelinefile"
	"github.com/apdex-stream/apdex-stream/internal/app/scaffold"
	"github.com/apdex-stream/apdex-stream/internal/app/scaffold/editorschema"
	"github.com/apdex-stream/apdex-stream/internal/onec/discover"
	"github.com/apdex-stream/apdex-stream/internal/source/cdc/dba"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/source/postgres"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

func initCommand() *cli.Command {
	return &cli.Command{
		Name:  "init",
		Usage: "Find the measurements in a 1C database, and write a pipeline file and the DBA's scripts",
		Description: "For the domain orders it connects through a variable from secrets.env or the environment:\n" +
			"  ORDERS_MSSQL_DSN=Server=host;Database=name;User ID=user;Password=secret\n" +
			"  ORDERS_POSTGRES_DSN=postgres://user:secret@host:5432/name\n" +
			"Without one it writes a template. It only reads from the database. It chooses change data capture where the server has\n" +
			"it, and otherwise polling. It makes a password for the pipeline's own login, and puts that login's string in the\n" +
			"variable's place in secrets.env. It overwrites nothing else. With --export it needs no database.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "domain", Usage: "a short `NAME` for this infobase, such as orders", DefaultText: "with --table, the table's; with --export, " + exportDomain},
			&cli.StringFlag{Name: "dsn", Usage: "connect with this `STRING`, not the variable's; other users of the machine can see it"},
			&cli.StringFlag{Name: "export", Usage: "read the XML files that 1C exports into `FOLDER`, and tell what to switch on in 1C"},
			&cli.BoolFlag{Name: "poll", Usage: "read the tables with SELECT, even if the server has change data capture"},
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
	switch dsn := cmp.Or(c.String("dsn"), os.Getenv(project.Variable(project.Suffix()))); {
	case project.Export != "":
	case dsn != "":
		if err := project.Discover(c.Context, dsn, discover.Choice{Register: c.String("register"), Catalog: c.String("catalog")}); err != nil {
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
		Domain: c.String("domain"), Base: discover.Template(), Template: true, Kafka: c.Bool("kafka"), Poll: c.Bool("poll"),
		Dir: c.String("dir"), Windows: runtime.GOOS == "windows",
	}
	if c.IsSet("table") {
		name, err := mssql.ParseName(c.String("table"))
		if err != nil {
			return p, err
		}
		p.Domain, p.Mirror = cmp.Or(p.Domain, strings.ToLower(name.Table)), &mssql.Table{Name: name}
	}
	if c.IsSet("export") {
		folder, err := scaffold.ExportFolder(c.String("export"))
		if err != nil {
			return p, err
		}
		p.Domain, p.Export = cmp.Or(p.Domain, exportDomain), folder
	}
	p.Login = cmp.Or(c.String("login"), dba.LoginPrefix+strings.ReplaceAll(p.Domain, "-", "_"))
	p.TimeZone = cmp.Or(c.String("time-zone"), zoneOfDomains(p.Dir), scaffold.LocalZone())
	_, zoneErr := time.LoadLocation(p.TimeZone)
	switch {
	case p.Domain == "" || c.Args().Present():
		return p, errors.New("init takes a short name for the infobase, and no arguments: apdex-stream init --domain orders")
	case zoneErr != nil || p.TimeZone == "Local":
		return p, fmt.Errorf("--time-zone %q is unknown: give an IANA name such as Europe/Moscow", p.TimeZone)
	case p.Export != "" && slices.ContainsFunc([]string{"poll", "kafka", "table", "dsn", "login", "register", "catalog"}, c.IsSet):
		return p, errors.New("--export needs no database: give only --domain, --dir and --time-zone with it")
	case p.Poll && (p.Kafka || p.Mirror != nil):
		return p, errors.New("--poll reads 1C's register itself: leave out --kafka and --table")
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
	named, base := flagValues(c, "env-file"), filepath.Join(p.Dir, envfile.Secrets)
	suffixes := []string{scaffold.SQLServerSuffix, scaffold.PostgresSuffix}
	p.Secrets = base
	for _, suffix := range suffixes {
		if envfile.Inherited(p.Variable(suffix)) {
			p.DSNSuffix, p.Exported = suffix, true
		}
	}
	for i, path := range append([]string{envfile.Secrets, base}, envfile.Expand(named)...) {
		variables, err := envfile.Read(path)
		if err != nil {
			return err
		}
		for _, suffix := range suffixes {
			if _, has := variables[p.Variable(suffix)]; !has || p.DSNSuffix != "" && p.DSNSuffix != suffix {
				continue
			}
			p.Secrets, p.DSNSuffix = path, suffix
			if i < 2 {
				base = path
			}
		}
	}
	if p.DSNSuffix == "" && postgres.IsDSN(c.String("dsn")) {
		p.DSNSuffix = scaffold.PostgresSuffix
	}
	return envfile.ApplyOver(base, named...)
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
