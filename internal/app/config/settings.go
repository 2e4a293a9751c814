// Package config reads config.yaml: what all domains share.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/apdex-stream/apdex-stream/internal/app/config/yamlfile"
	"github.com/apdex-stream/apdex-stream/internal/redact"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/when"
)

// DefaultPath is the file that is read, if it exists, when none is named.
const DefaultPath = "config.yaml"

// Settings is the content of config.yaml.
type Settings struct {
	HTTP       HTTP              `yaml:"http"`
	ClickHouse clickhouse.Config `yaml:"clickhouse"`
	Logger     Logger            `yaml:"logger"`
	Verify     Verify            `yaml:"verify"`
	Notify     []Channel         `yaml:"notify,omitempty"`
	// Metrics is Benthos's section of that name. It is the zero node when the file has none.
	Metrics         yaml.Node     `yaml:"metrics,omitempty"`
	ShutdownTimeout time.Duration `yaml:"shutdown_timeout"`

	// Path is the file that was read, or empty when there was none.
	Path string `yaml:"-"`
}

// Defaults returns the settings that hold where config.yaml is silent.
func Defaults() *Settings {
	s := &Settings{
		HTTP: HTTP{
			Enabled:  true,
			Address:  cmp.Or(os.Getenv("APDEX_HTTP_ADDRESS"), "127.0.0.1:4195"),
			Username: "admin",
			Password: os.Getenv("APDEX_HTTP_PASSWORD"),
		},
		ClickHouse:      clickhouse.Config{DSN: cmp.Or(os.Getenv("CLICKHOUSE_DSN"), clickhouse.DefaultDSN)},
		Logger:          Logger{Level: "info", Format: "logfmt", AddTimestamp: true},
		Verify:          Verify{Every: day, RowsPerSecond: 50_000, Wait: 10 * time.Minute},
		ShutdownTimeout: 20 * time.Second,
	}
	redact.Remember(s.HTTP.Password)
	redact.RememberDSN(s.ClickHouse.DSN)
	return s
}

// Sections returns the top-level keys of config.yaml.
func Sections() []string { return keys(reflect.TypeFor[Settings]()) }

// Load reads the file at path. With no path it reads DefaultPath, which need not exist.
func Load(path string) (*Settings, error) {
	s := Defaults()
	if path == "" {
		found := Find(".")
		if len(found) == 0 {
			return s, nil
		}
		if len(found) > 1 {
			return nil, fmt.Errorf("the working folder has %s: keep one of them, or choose with --settings", strings.Join(found, " and "))
		}
		path = found[0]
	}
	doc, err := yamlfile.Read(path)
	if err != nil {
		return nil, err
	}
	s.Path = doc.Path
	return s, errors.Join(append(doc.Unset, s.Apply(doc))...)
}

// defaultName is DefaultPath as people and Notepad save it.
var defaultName = regexp.MustCompile(`(?i)^config\.ya?ml(\.txt)?$`)

// Find returns the files in dir that may be meant as its config.yaml.
func Find(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir) // a folder that cannot be listed has none
	for _, entry := range entries {
		if defaultName.MatchString(entry.Name()) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

// Apply overrides s with the values in doc, and reports every mistake among them.
func (s *Settings) Apply(doc *yamlfile.Document) error {
	problems := prepare(doc, doc.Root, reflect.TypeFor[Settings](), "")
	if err := doc.Root.Decode(s); err != nil {
		return errors.Join(append(problems, yamlfile.Located(doc.Path, err))...)
	}
	check := func(path string, err error) {
		at := yamlfile.Get(doc.Root, strings.Split(path, ".")...)
		if err != nil && at != nil && !doc.Incomplete[at] {
			problems = append(problems, doc.Problem(at, "%s: %v", path, err))
		}
	}
	_, err := s.Logger.level()
	check("logger.level", err)
	check("logger.format", must(s.Logger.Format == "logfmt" || s.Logger.Format == "json", "be logfmt or json"))
	check("http.address", s.HTTP.checkAddress())
	check("http.cert_file", must(s.HTTP.CertFile == "" || s.HTTP.KeyFile != "", "come with key_file"))
	check("http.key_file", must(s.HTTP.KeyFile == "" || s.HTTP.CertFile != "", "come with cert_file"))
	check("clickhouse.dsn", s.ClickHouse.Validate())
	check("verify.every", must(s.Verify.Every == 0 || s.Verify.Every >= time.Second, "be a time such as 1h, or 0s for never"))
	check("verify.window", must(s.Verify.Window >= 0, "be a time such as 6h"))
	check("verify.rows_per_second", must(s.Verify.RowsPerSecond >= 0, "be a number, or 0 for no limit"))
	check("verify.wait", must(s.Verify.Wait >= 0, "be a time such as 10m"))
	for _, dsn := range s.Verify.Sources {
		redact.RememberDSN(dsn)
	}
	check("http.public_url", must(s.HTTP.PublicURL == "" || isURL(s.HTTP.PublicURL, "http", "https"), "start with https:// or http://"))
	if list := yamlfile.Get(doc.Root, "notify"); list != nil && len(list.Content) == len(s.Notify) {
		for i, channel := range s.Notify {
			if err := channel.check(); err != nil && len(doc.Unset) == 0 {
				problems = append(problems, doc.Problem(list.Content[i], "notify: %v", err))
			}
		}
	}
	check("shutdown_timeout", must(s.ShutdownTimeout > 0, "be above zero, such as 20s"))
	return errors.Join(problems...)
}

func must(ok bool, what string) error {
	if ok {
		return nil
	}
	return fmt.Errorf("must %s", what)
}

func keys(t reflect.Type) (names []string) {
	for field := range t.Fields() {
		if name := keyOf(field); name != "" && name != "-" {
			names = append(names, name)
		}
	}
	return names
}

func keyOf(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
	return name
}

// prepare finds unknown keys, which the YAML library can only do in text, and rewrites lengths of time
// in the form that it reads.
func prepare(doc *yamlfile.Document, n *yaml.Node, t reflect.Type, prefix string) (problems []error) {
	if t == reflect.TypeFor[time.Duration]() && n != nil && n.Value != "" && n.Tag != "!!null" {
		d, err := when.Duration(n.Value)
		if err != nil {
			return []error{doc.Problem(n, "%s: %v", strings.TrimSuffix(prefix, "."), err)}
		}
		n.SetString(d.String())
	}
	// Without quotes, YAML takes the macro in `cluster: {cluster}` for a map.
	if prefix == "clickhouse.cluster." && n != nil && n.Kind == yaml.MappingNode && len(n.Content) == 2 && n.Content[1].Value == "" {
		n.SetString("{" + n.Content[0].Value + "}")
		n.Content, n.Style = nil, 0
	}
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() == reflect.Slice && n != nil && n.Kind == yaml.SequenceNode {
		for _, item := range n.Content {
			problems = append(problems, prepare(doc, item, t.Elem(), prefix)...)
		}
		return problems
	}
	if t.Kind() != reflect.Struct || t == reflect.TypeFor[yaml.Node]() {
		return nil
	}
	for key := range yamlfile.Pairs(n) {
		if !slices.Contains(keys(t), key.Value) {
			problems = append(problems, doc.Problem(key, "%s%s is not a setting: expected one of %s",
				prefix, key.Value, strings.Join(keys(t), ", ")))
		}
	}
	for field := range t.Fields() {
		name := keyOf(field)
		problems = append(problems, prepare(doc, yamlfile.Get(n, name), field.Type, prefix+name+".")...)
	}
	return problems
}

// Verify is the section on comparing ClickHouse with the sources.
type Verify struct {
	// Every is the time between scheduled checks, which zero turns off. Each covers the last Window:
	// see Period.
	Every  time.Duration `yaml:"every"`
	Window time.Duration `yaml:"window"`
	// Repair lets a scheduled check mend what it finds.
	Repair bool `yaml:"repair"`

	// The rest also applies to the verify and rebuild commands.
	RowsPerSecond int           `yaml:"rows_per_second"`
	Wait          time.Duration `yaml:"wait"`
	// Sources gives the SQL Server connection string behind each Kafka domain.
	Sources map[string]string `yaml:"sources,omitempty"`
}

const day = 24 * time.Hour

// Nightly reports whether the checks are rare enough to wait for the night.
func (v Verify) Nightly() bool { return v.Every >= day }

// Period is how far back a scheduled check goes.
func (v Verify) Period() time.Duration {
	switch {
	case v.Window > 0:
		return v.Window
	case v.Nightly():
		return v.Every + day
	}
	return 6 * time.Hour
}
