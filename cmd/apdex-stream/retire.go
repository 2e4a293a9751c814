package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/apdex-stream/apdex-stream/internal/app/maintain"
	"github.com/apdex-stream/apdex-stream/internal/app/maintain/retire"
	"github.com/apdex-stream/apdex-stream/internal/app/pipelinefile"
	"github.com/apdex-stream/apdex-stream/internal/source/debezium"
	"github.com/apdex-stream/apdex-stream/internal/source/kafka/timeline"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/coredb"
	"github.com/apdex-stream/apdex-stream/internal/store/replica"
	"github.com/apdex-stream/apdex-stream/plugins/kafka"
)

func retireCommand() *cli.Command {
	return &cli.Command{
		Name:      "retire",
		Usage:     "Remove a stopped domain's checkpoint, alerts and tile, and its data if asked",
		ArgsUsage: "PIPELINE|DOMAIN",
		Description: "The domain's measurements stay, and `report --domain` still scores them, unless --data is given.\n" +
			"A Kafka domain's offsets are removed only when its file is named, which says where the brokers are.",
		Flags:  settingsFlags(&cli.BoolFlag{Name: "data", Usage: "also remove all of the domain's rows, for good"}),
		Action: runRetire,
	}
}

func runRetire(c *cli.Context) (err error) {
	if c.NArg() != 1 {
		return errors.New("name one pipeline file or domain, as in: apdex-stream retire pipelines/orders.yaml")
	}
	s, err := loadSettings(c)
	if err != nil {
		return err
	}
	name := c.Args().First()
	var file *pipelinefile.File
	if isPipelineFile(name) {
		if file, err = pipelinefile.Read(name); err != nil {
			return err
		}
		if err := s.Apply(file.Settings); err != nil {
			return err
		}
		if name = file.Domain(); name == "" {
			return fmt.Errorf("%s has no onec_apdex, and so no domain", file.Path)
		}
	}
	db, err := replica.Open(c.Context, s.ClickHouse, name)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	domain, err := retire.Find(c.Context, db, name)
	if err != nil {
		return err
	}
	var note string
	if file != nil {
		if err := maintain.ForgetPlace(c.Context, db, file); err != nil {
			return fmt.Errorf("%w; to leave that as it is, name the domain instead of its file", err)
		}
	} else if domain.ReadsKafka {
		note = "Its consumer group keeps its offsets: name its file to remove them too.\n"
	}
	if domain.ReadsKafka || file != nil && file.Input().Name == kafka.Name {
		advice, err := slotAdvice(c.Context, db, name)
		if err != nil {
			return err
		}
		note += advice
	}
	if err := domain.Retire(c.Context); err != nil {
		return err
	}
	outcome := "Its measurements are kept; --data removes them."
	if c.Bool("data") {
		removed, err := domain.RemoveData(c.Context)
		if err != nil {
			return err
		}
		if err := coredb.ForgetNotes(c.Context, db, name); err != nil {
			return err
		}
		outcome = fmt.Sprintf("Its data is removed: %d measurements.", removed)
	}
	_, err = fmt.Fprintf(c.App.Writer, "Retired %s. %s\n%s", name, outcome, note)
	return err
}

var notInSlotName = regexp.MustCompile(`[^a-z0-9_]`)

// slotAdvice names the slot as the shipped connector does, since events do not carry its name.
func slotAdvice(ctx context.Context, db *clickhouse.DB, domain string) (advice string, _ error) {
	places, known, err := timeline.PostgreSQLPlaces(ctx, db, domain)
	source := "Its source is PostgreSQL, where"
	if !known {
		places, source = []debezium.Place{{}}, "If its source is PostgreSQL,"
	}
	for _, place := range places {
		slot := "apdex_" + notInSlotName.ReplaceAllString(strings.ToLower(cmp.Or(place.Connector, domain)), "_")
		database := "the infobase's database"
		if place.Database != "" {
			database = fmt.Sprintf("the database %q", place.Database)
		}
		advice += fmt.Sprintf("%s the connector's slot keeps the log from being removed until it is dropped. Unless others read the topics,\n"+
			"delete the connector, check its slot.name and publication.name, and run in %s:\n"+
			"  SELECT pg_drop_replication_slot('%[3]s');\n  DROP PUBLICATION IF EXISTS %[3]s;\n", source, database, slot)
	}
	return advice, err
}
