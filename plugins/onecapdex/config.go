package onecapdex

import (
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // Windows has no zone files

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/onec"
	"github.com/apdex-stream/apdex-stream/internal/store/deadletter"
	"github.com/apdex-stream/apdex-stream/internal/when"
)

// Config is the processor's configuration, checked.
type Config struct {
	Mapping  onec.Mapping
	Settings apdex.Settings
	// Extra are the columns that the measurements table needs beyond its own.
	Extra []onec.Column
}

// ConfigFromParsed reads and checks a configuration parsed by Spec.
func ConfigFromParsed(conf *service.ParsedConfig) (*Config, error) {
	f := host.FieldsOf(conf)
	c := &Config{
		Mapping: onec.Mapping{
			Domain:     f.Text(fieldDomain),
			YearOffset: f.Int(fieldYearOffset),
			Base64Text: f.Flag(fieldBase64Text),
		},
		Settings: apdex.Settings{
			TimeZone:        f.Text(fieldTimeZone),
			Profile:         f.Text(fieldProfiles, fieldUse),
			ErrorsFrustrate: f.Flag(fieldErrorsFrustrate),
			Targets:         readTargets(f),
		},
	}
	m := &c.Mapping
	c.Settings.Domain = m.Domain
	m.KeepOlderThan, c.Settings.Retention = readHistory(f)
	m.MaskSecret = f.Text(fieldMaskUsers, fieldSecret)

	register, catalog := onec.Unnamed()
	named := conf.Contains(fieldMeasurements, fieldTable)
	if named {
		register = readTable(f, onec.Measurements(), fieldMeasurements)
	}
	c.Extra = readExtra(f, register)
	register.Columns = append(register.Columns, c.Extra...)
	m.Tables = append(m.Tables, register)
	if conf.Contains(fieldOperations, fieldTable) {
		m.Tables = append(m.Tables, readTable(f, onec.Operations(), fieldOperations))
	} else if !named {
		m.Tables = append(m.Tables, catalog)
	}
	if conf.Contains(fieldProfiles, fieldTable) {
		profiles := readTable(f, onec.Profiles(), fieldProfiles)
		m.Tables = append(m.Tables, profiles, readTable(f, onec.ProfileLines(change.WithoutTwin(profiles.Source)), fieldProfiles, fieldLines))
	}

	_, zoneErr := time.LoadLocation(c.Settings.TimeZone)
	f.Require(zoneErr == nil && c.Settings.TimeZone != "" && c.Settings.TimeZone != "Local", "time_zone %q is unknown: give an IANA name such as Europe/Moscow", c.Settings.TimeZone)
	f.Require(strings.TrimSpace(m.Domain) != "", "domain is empty: give the domain a name")
	f.Require(m.YearOffset == 0 || m.YearOffset == 2000, "year_offset is %d, and must be 0 or 2000", m.YearOffset)
	f.Require(m.MaskSecret != "" || !conf.Contains(fieldMaskUsers, fieldSecret), "mask_users.secret is empty: give a long random one")
	return c, f.Err()
}

// Routes describes the mapping to the input and the output.
func (c *Config) Routes() host.Mapping {
	mapping := host.Mapping{Domain: c.Mapping.Domain, OneC: &c.Mapping}
	if masked := c.Mapping.Masked(); masked != nil {
		mapping.Seal = deadletter.Seal{Secret: c.Mapping.MaskSecret, Columns: strings.Fields(masked[0].Source)}
	}
	for _, t := range c.Mapping.Tables {
		route := host.Route{Source: t.Source, Table: t.Name}
		for _, column := range t.Columns {
			if column.Source != "" && !column.Optional {
				route.Columns = append(route.Columns, column.Source)
			}
		}
		if i := slices.IndexFunc(t.Columns, func(c onec.Column) bool { return c.Kind == onec.Start }); i >= 0 {
			route.TimeColumn, route.SourceTimeColumn, route.Retention = t.Columns[i].Name, t.Columns[i].Source, c.Settings.Retention
			for _, masked := range c.Mapping.Masked() {
				route.Masked = append(route.Masked, masked.Name)
			}
			route.KeepColumn, route.KeepAge, route.SourceKey = onec.RecordedAt, c.Mapping.KeepOlderThan, onec.RegisterKey
		}
		mapping.Routes = append(mapping.Routes, route)
	}
	return mapping
}

func readDuration(f host.Fields, path ...string) time.Duration {
	text := f.Text(path...)
	if text == "" {
		return 0
	}
	d, err := when.Duration(text)
	f.Require(err == nil && d > 0 && d%time.Millisecond == 0,
		"%s is %q: give a time above zero with its unit, such as 500ms or 2.5s", strings.Join(path, "."), text)
	return d
}

// readTable fills in the source names of t from the section at path.
func readTable(f host.Fields, t onec.Table, path ...string) onec.Table {
	section, prefix := f.Section(path...), strings.Join(path, ".")+"."
	name := section.Text(fieldTable)
	t.Source = strings.Trim(name[strings.LastIndexByte(name, '.')+1:], `[]"`)
	f.Require(t.Source != "", "%stable is empty", prefix)
	for i := range t.Columns {
		c := &t.Columns[i]
		if c.Source == "" {
			c.Source = section.Text(c.Field)
			f.Require(c.Source != "" || c.Fallback != "", "%s%s is empty: name its column", prefix, c.Field)
		}
		c.Field = prefix + c.Field
		for _, other := range t.Columns[:i] {
			f.Require(c.Source == "" || c.Kind == onec.Text || !strings.EqualFold(c.Source, other.Source), "%s and %s both name %s: correct one", other.Field, c.Field, c.Source)
		}
	}
	return t
}

func readTargets(f host.Fields) (targets []apdex.Target) {
	for _, item := range f.Items(fieldTargets) {
		t := apdex.Target{Operation: item.Text("operation"), Name: item.Text("name"), Target: readDuration(item, "target")}
		f.Require(t.Name != "" || item.Text("target") != "", "targets: %q has neither a target nor a name", t.Operation)
		f.Require(!slices.ContainsFunc(targets, func(o apdex.Target) bool { return o.Operation == t.Operation }), "targets: %q is listed twice", t.Operation)
		targets = append(targets, t)
	}
	return targets
}

var extraKinds = map[string]onec.Kind{
	"string": onec.Text, "integer": onec.Integer, "decimal": onec.Decimal,
	"boolean": onec.Boolean, "reference": onec.Reference, "date": onec.Date,
}

func readExtra(f host.Fields, register onec.Table) (columns []onec.Column) {
	taken := []string{"domain", "sign", "platform_version", "config_name", "config_version", "client"}
	for _, c := range register.Columns {
		taken = append(taken, c.Name)
	}
	for _, item := range f.Items(fieldMeasurements, fieldExtra) {
		kind, known := extraKinds[item.Text("type")]
		c := onec.Column{
			Field: "measurements.extra", Source: item.Text("column"), Name: item.Text("name"),
			Kind: kind, Scale: item.Int("scale"), Nullable: true, Optional: item.Flag("optional"),
		}
		if slices.ContainsFunc(register.Columns, func(own onec.Column) bool { return own.Kind == onec.User && strings.EqualFold(own.Source, c.Source) }) {
			c.Kind = onec.User // A copy of the name is masked with it.
		}
		f.Require(known && c.Source != "", "measurements.extra: %q needs a column and a known type", c.Name)
		f.Require(c.Scale >= 0 && c.Scale <= 38, "measurements.extra: the scale of %q must be from 0 to 38", c.Name)
		f.Require(c.Name != "" && c.Name[0] != '_' && !slices.Contains(taken, c.Name),
			"measurements.extra: the name %q is empty, taken or starts with _: choose another", c.Name)
		taken, columns = append(taken, c.Name), append(columns, c)
	}
	return columns
}
