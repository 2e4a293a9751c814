// Package kafka holds the `kafka` input and output.
package kafka

import (
	"cmp"
	"crypto/tls"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/source/kafka"
)

// Name is that of the input and of the output.
const Name = "kafka"

const (
	fieldSeedBrokers    = "seed_brokers"
	fieldAddresses      = "addresses"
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
		Example([]string{"kafka-1:9092", "kafka-2:9092"}).
		Optional()
}

func connectionFields() []*service.ConfigField {
	return []*service.ConfigField{
		service.NewStringListField(fieldAddresses).Description("The name that Benthos's `kafka` has for `seed_brokers`.").Optional().Advanced(),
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

// reader adds the checks of this package's fields.
type reader struct{ host.Fields }

func (r reader) positive(field string) int {
	n := r.Int(field)
	r.Require(n >= 1, "%s must be at least 1", field)
	return n
}

// list reads a list whose items may each hold several, separated by commas.
func (r reader) list(field string) []string {
	var all []string
	for _, item := range r.Texts(field) {
		for part := range strings.SplitSeq(item, ",") {
			part = strings.TrimSpace(part)
			if part != "" {
				all = append(all, part)
			}
		}
	}
	return all
}

func (r reader) connection() kafka.Connection {
	c := kafka.Connection{
		Brokers:        append(r.list(fieldSeedBrokers), r.list(fieldAddresses)...),
		ClientID:       r.Text(fieldClientID),
		MetadataMaxAge: r.Duration(fieldMetadataMaxAge),
	}
	r.Require(len(c.Brokers) > 0, "seed_brokers is empty: name at least one broker, as host:port")
	config, enabled, err := r.FieldTLSToggled(fieldTLS)
	r.Require(err == nil, "%w", err)
	if enabled {
		c.TLS = cmp.Or(config, &tls.Config{MinVersion: tls.VersionTLS12})
	}
	for _, login := range r.Items(fieldSASL) {
		name := login.Text(fieldMechanism)
		if name == "none" {
			continue
		}
		mechanism, err := kafka.Mechanism(name, login.Text(fieldUsername), login.Text(fieldPassword))
		r.Require(err == nil, "%w", err)
		c.SASL = append(c.SASL, mechanism)
	}
	return c
}
