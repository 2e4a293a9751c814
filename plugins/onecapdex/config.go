package onecapdex

import (
	"errors"
	"fmt"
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
	r := &reader{}
	c := &Config{
		Mapping: onec.Mapping{
			Domain:     r.text(conf, fieldDomain),
			YearOffset: r.integer(conf, fieldYearOffset),
			Base64Text: r.flag(conf, fieldBase64Text),
		},
		Settings: apdex.Settings{
			TimeZone:        r.text(conf, fieldTimeZone),
			Profile:         r.text(conf, fieldProfiles, fieldUse),
			ErrorsFrustrate: r.flag(conf, fieldErrorsFrustrate),
			Targets:         r.targets(conf),
		},
	}
	m := &c.Mapping
	c.Settings.Domain = m.Domain
	m.KeepOlderThan, c.Settings.Retention = r.history(conf)
	m.MaskSecret = r.text(conf, fieldMaskUsers, fieldSecret)

	register := r.table(conf, onec.Measurements(), fieldMeasurements)
	c.Extra = r.extra(conf, register)
	register.Columns = append(register.Columns, c.Extra...)
	m.Tables = append(m.Tables, register)
	if conf.Contains(fieldOperations, fieldTable) {
		m.Tables = append(m.Tables, r.table(conf, onec.Operations(), fieldOperations))
	}
	if conf.Contains(fieldProfiles, fieldTable) {
		profiles := r.table(conf, onec.Profiles(), fieldProfiles)
		m.Tables = append(m.Tables, profiles, r.table(conf, onec.ProfileLines(change.WithoutTwin(profiles.Source)), fieldProfiles, fieldLines))
	}

	_, zoneErr := time.LoadLocation(c.Settings.TimeZone)
	r.require(zoneErr == nil && c.Settings.TimeZone != "" && c.Settings.TimeZone != "Local", "time_zone %q is unknown: give an IANA name such as Europe/Moscow", c.Settings.TimeZone)
	r.require(strings.TrimSpace(m.Domain) != "", "domain is empty: give the domain a name")
	r.require(m.YearOffset == 0 || m.YearOffset == 2000, "year_offset is %d, and must be 0 or 2000", m.YearOffset)
	r.require(m.MaskSecret != "" || !conf.Contains(fieldMaskUsers, fieldSecret), "mask_users.secret is empty: give a long random one")
	return c, errors.Join(r.errs...)
}

// Routes describes the mapping to the input and the output.
func (c *Config) Routes() host.Mapping {
	mapping := host.Mapping{Domain: c.Mapping.Domain}
	if masked := c.Mapping.Masked(); masked != nil {
		mapping.Seal = deadletter.Seal{Secret: c.Mapping.MaskSecret, Columns: strings.Fields(masked[0].Source)}
	}
	for i, t := range c.Mapping.Tables {
		route := host.Route{Source: t.Source, Table: t.Name}
		for _, column := range t.Columns {
			if column.Source != "" && !column.Optional {
				route.Columns = append(route.Columns, column.Source)
			}
		}
		if i == 0 && c.Mapping.KeepOlderThan > 0 {
			route.KeepColumn, route.KeepAge, route.SourceKey = onec.RecordedAt, c.Mapping.KeepOlderThan, onec.RegisterKey
		}
		mapping.Routes = append(mapping.Routes, route)
	}
	return mapping
}

// reader reads fields and collects every mistake, so that one run reports them all.
// An optional field that is absent reads as its zero value.
type reader struct{ errs []error }

func (r *reader) require(ok bool, format string, args ...any) {
	if !ok {
		r.errs = append(r.errs, fmt.Errorf(format, args...))
	}
}

func field[T any](r *reader, conf *service.ParsedConfig, read func(...string) (T, error), path []string) (value T) {
	if !conf.Contains(path...) {
		return value
	}
	value, err := read(path...)
	r.require(err == nil, "%s: %w", strings.Join(path, "."), err)
	return value
}

func (r *reader) text(conf *service.ParsedConfig, path ...string) string {
	return field(r, conf, conf.FieldString, path)
}

func (r *reader) integer(conf *service.ParsedConfig, path ...string) int {
	return field(r, conf, conf.FieldInt, path)
}

func (r *reader) flag(conf *service.ParsedConfig, path ...string) bool {
	return field(r, conf, conf.FieldBool, path)
}

func (r *reader) duration(conf *service.ParsedConfig, path ...string) time.Duration {
	text := r.text(conf, path...)
	if text == "" {
		return 0
	}
	d, err := when.Duration(text)
	r.require(err == nil && d > 0 && d%time.Millisecond == 0,
		"%s is %q: give a time above zero with its unit, such as 500ms or 2.5s", strings.Join(path, "."), text)
	return d
}

// table fills in the source names of t from the section at path.
func (r *reader) table(conf *service.ParsedConfig, t onec.Table, path ...string) onec.Table {
	section, prefix := conf.Namespace(path...), strings.Join(path, ".")+"."
	name := r.text(section, fieldTable)
	t.Source = strings.Trim(name[strings.LastIndexByte(name, '.')+1:], `[]"`)
	r.require(t.Source != "", "%stable is empty", prefix)
	for i := range t.Columns {
		c := &t.Columns[i]
		if c.Source == "" {
			c.Source = r.text(section, c.Field)
			r.require(c.Source != "" || c.Fallback != "", "%s%s is empty: name its column", prefix, c.Field)
		}
		c.Field = prefix + c.Field
		for _, other := range t.Columns[:i] {
			r.require(c.Source == "" || c.Kind == onec.Text || !strings.EqualFold(c.Source, other.Source), "%s and %s both name %s: correct one", other.Field, c.Field, c.Source)
		}
	}
	return t
}

func (r *reader) targets(conf *service.ParsedConfig) (targets []apdex.Target) {
	for _, item := range field(r, conf, conf.FieldObjectList, []string{fieldTargets}) {
		t := apdex.Target{Operation: r.text(item, "operation"), Name: r.text(item, "name"), Target: r.duration(item, "target")}
		r.require(t.Name != "" || r.text(item, "target") != "", "targets: %q has neither a target nor a name", t.Operation)
		r.require(!slices.ContainsFunc(targets, func(o apdex.Target) bool { return o.Operation == t.Operation }), "targets: %q is listed twice", t.Operation)
		targets = append(targets, t)
	}
	return targets
}

var extraKinds = map[string]onec.Kind{
	"string": onec.Text, "integer": onec.Integer, "decimal": onec.Decimal,
	"boolean": onec.Boolean, "reference": onec.Reference, "date": onec.Date,
}

func (r *reader) extra(conf *service.ParsedConfig, register onec.Table) (columns []onec.Column) {
	taken := []string{"domain", "sign", "platform_version", "config_name", "config_version", "client"}
	for _, c := range register.Columns {
		taken = append(taken, c.Name)
	}
	for _, item := range field(r, conf, conf.FieldObjectList, []string{fieldMeasurements, fieldExtra}) {
		kind, known := extraKinds[r.text(item, "type")]
		c := onec.Column{
			Field: "measurements.extra", Source: r.text(item, "column"), Name: r.text(item, "name"),
			Kind: kind, Scale: r.integer(item, "scale"), Nullable: true, Optional: r.flag(item, "optional"),
		}
		if slices.ContainsFunc(register.Columns, func(own onec.Column) bool { return own.Kind == onec.User && strings.EqualFold(own.Source, c.Source) }) {
			c.Kind = onec.User // A copy of the name is masked with it.
		}
		r.require(known && c.Source != "", "measurements.extra: %q needs a column and a known type", c.Name)
		r.require(c.Scale >= 0 && c.Scale <= 38, "measurements.extra: the scale of %q must be from 0 to 38", c.Name)
		r.require(c.Name != "" && c.Name[0] != '_' && !slices.Contains(taken, c.Name),
			"measurements.extra: the name %q is empty, taken or starts with _: choose another", c.Name)
		taken, columns = append(taken, c.Name), append(columns, c)
	}
	return columns
}
