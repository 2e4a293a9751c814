// Package kafka holds the `kafka` input and output.
package kafka

import (
	"cmp"
	"crypto/tls"
	"errors"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/source/kafka"
)

// Name is that of the input and of the output.
const Name = "kafka"

const (
	fieldSeedBrokers    = "seed_brokers"
	fieldClientID       = "client_id"
	fieldTLS            = "tls"
	fieldSASL           = "sasl"
	fieldMechanism      = "mechanism"
	fieldUsername       = "username"
	fieldPassword       = "password"
	fieldMetadataMaxAge = "metadata_max_age"
)

func brokersField() *service.ConfigField {
	return service.NewStringListField(fieldSeedBrokers).
		Description("Brokers to learn the cluster from. An item may hold several, separated by commas, so that one variable can name them all.").
		Example([]string{"kafka-1:9092", "kafka-2:9092"})
}

func connectionFields() []*service.ConfigField {
	return []*service.ConfigField{
		service.NewStringField(fieldClientID).
			Description("The name that brokers log and apply quotas to.").
			Default("apdex-stream").Advanced(),
		service.NewTLSToggledField(fieldTLS),
		service.NewObjectListField(fieldSASL,
			service.NewStringEnumField(fieldMechanism, "none", "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512").
				Description("PLAIN sends the password as it is: use it with `tls`. An item with `none` is ignored."),
			service.NewStringField(fieldUsername).Description("The user to log in as.").Default(""),
			service.NewStringField(fieldPassword).Description("The user's password.").Default("").Secret(),
		).
			Description("Ways to log in. The first that the broker supports is used.").
			Default([]any{}).Advanced(),
		service.NewDurationField(fieldMetadataMaxAge).
			Description("How soon a new topic or partition is noticed.").
			Default("10s").Advanced(),
	}
}

// reader keeps the first error of many reads of a parsed config.
type reader struct {
	*service.ParsedConfig
	err error
}

func read[T any](r *reader, field func(...string) (T, error), path ...string) T {
	value, err := field(path...)
	r.fail(err)
	return value
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *reader) positive(field string) int {
	n := read(r, r.FieldInt, field)
	if n < 1 {
		r.fail(errors.New(field + " must be at least 1"))
	}
	return n
}

// list reads a list whose items may each hold several, separated by commas.
func (r *reader) list(field string) []string {
	var all []string
	for _, item := range read(r, r.FieldStringList, field) {
		for part := range strings.SplitSeq(item, ",") {
			if part = strings.TrimSpace(part); part != "" {
				all = append(all, part)
			}
		}
	}
	return all
}

func (r *reader) connection() kafka.Connection {
	c := kafka.Connection{
		Brokers:        r.list(fieldSeedBrokers),
		ClientID:       read(r, r.FieldString, fieldClientID),
		MetadataMaxAge: read(r, r.FieldDuration, fieldMetadataMaxAge),
	}
	if len(c.Brokers) == 0 {
		r.fail(errors.New("seed_brokers is empty: name at least one broker, as host:port"))
	}
	config, enabled, err := r.FieldTLSToggled(fieldTLS)
	r.fail(err)
	if enabled {
		c.TLS = cmp.Or(config, &tls.Config{MinVersion: tls.VersionTLS12})
	}
	for _, login := range read(r, r.FieldObjectList, fieldSASL) {
		name := read(r, login.FieldString, fieldMechanism)
		if name == "none" {
			continue
		}
		mechanism, err := kafka.Mechanism(name, read(r, login.FieldString, fieldUsername), read(r, login.FieldString, fieldPassword))
		r.fail(err)
		c.SASL = append(c.SASL, mechanism)
	}
	return c
}
