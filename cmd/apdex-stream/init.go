package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/apdex-stream/apdex-stream/internal/dba"
	"github.com/apdex-stream/apdex-stream/internal/discover"
	"github.com/apdex-stream/apdex-stream/internal/envfile"
	"github.com/apdex-stream/apdex-stream/internal/mssql"
	"github.com/apdex-stream/apdex-stream/internal/redact"
	"github.com/apdex-stream/apdex-stream/internal/scaffold"
	"github.com/apdex-stream/apdex-stream/plugins/editorschema"
)

func initCommand() *cli.Command {
	return &cli.Command{
		Name:  "init",
		Usage: "Find the measurements in a 1C database, and write a pipeline file and the DBA's scripts",
		Description: "For the domain orders it connects through the variable ORDERS_MSSQL_DSN, such as\n" +
			"Server=host;Database=name;User ID=user;Password=secret. Without one it writes a template.\n" +
			"It only reads from SQL Server, overwrites no file, and writes no password.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "domain", Usage: "a short `NAME` for this infobase, such as orders"},
			&cli.StringFlag{Name: "dsn", Usage: "connect with this `STRING`, not the variable's; other users of the machine can see it"},
			&cli.BoolFlag{Name: "kafka", Usage: "read through Debezium and Kafka, and write the connector's configuration"},
			&cli.StringFlag{Name: "dir", Value: ".", Usage: "write into `FOLDER`"},
			&cli.StringFlag{Name: "time-zone", Usage: "the IANA `ZONE` of days in reports, such as Europe/Moscow", DefaultText: "this machine's"},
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
	var said strings.Builder
	if dsn := cmp.Or(c.String("dsn"), os.Getenv(project.Variable("MSSQL_DSN"))); dsn != "" {
		if err := discoverInto(c.Context, &project, dsn, discover.Choice{Register: c.String("register"), Catalog: c.String("catalog")}); err != nil {
			return err
		}
		found, err := project.Found()
		if err != nil {
			return err
		}
		said.WriteString(found)
	}
	schema, err := editorschema.Generate()
	if err != nil {
		return err
	}
	files, err := project.Files(schema)
	if err != nil {
		return err
	}
	written, kept, err := scaffold.Write(project.Dir, files)
	if err != nil {
		return err
	}
	for _, path := range written {
		said.WriteString("Wrote " + path + "\n")
	}
	for _, path := range kept {
		said.WriteString("Kept  " + path + "\n")
	}
	next, err := project.Next()
	if err == nil {
		_, err = io.WriteString(c.App.Writer, said.String()+next)
	}
	return err
}

// projectFromFlags returns the project of a template.
func projectFromFlags(c *cli.Context) (scaffold.Project, error) {
	domain, zone := c.String("domain"), cmp.Or(c.String("time-zone"), scaffold.LocalZone())
	if domain == "" || c.Args().Present() {
		return scaffold.Project{}, errors.New("init takes a short name for the infobase, and no arguments: apdex-stream init --domain orders")
	}
	if _, err := time.LoadLocation(zone); err != nil || zone == "Local" {
		return scaffold.Project{}, fmt.Errorf("--time-zone %q is unknown: give an IANA name such as Europe/Moscow", zone)
	}
	return scaffold.Project{
		Domain: domain, Base: discover.Template(), Template: true, Kafka: c.Bool("kafka"), TimeZone: zone,
		Login: cmp.Or(c.String("login"), dba.LoginPrefix+strings.ReplaceAll(domain, "-", "_")),
		Dir:   c.String("dir"), Windows: runtime.GOOS == "windows",
	}, errors.Join(scaffold.CheckDomain(domain), envfile.Apply(flagValues(c, "env-file")...))
}

func discoverInto(ctx context.Context, project *scaffold.Project, dsn string, choice discover.Choice) error {
	redact.RememberDSN(dsn)
	config, err := mssql.ParseDSN(dsn)
	if err != nil {
		return err
	}
	db, err := mssql.Open(dsn)
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	if err := db.PingContext(ctx); err != nil {
		return fmt.Errorf("cannot use SQL Server at %s: %w\nFix: %s", db.Address, err, mssql.ConnectionFix(err))
	}
	if project.Base, err = discover.Read(ctx, db.DB, choice); err != nil {
		return err
	}
	project.Template, project.Connection = false, config
	return nil
}
