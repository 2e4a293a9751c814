// Package kafka reads and writes Kafka topics: a group consumer that commits only what was
// acknowledged, a scan that leaves the group alone, and a check of the topics.
package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// Connection says how to reach a cluster.
type Connection struct {
	Brokers  []string
	ClientID string
	// TLS is nil for plain text.
	TLS *tls.Config
	// SASL holds the mechanisms to try, in order.
	SASL []sasl.Mechanism
	// MetadataMaxAge is how soon a new topic or partition is noticed.
	MetadataMaxAge time.Duration
}

// Mechanism returns the SASL mechanism of the given name.
func Mechanism(name, user, password string) (sasl.Mechanism, error) {
	switch strings.ToUpper(name) {
	case "PLAIN":
		return plain.Auth{User: user, Pass: password}.AsMechanism(), nil
	case "SCRAM-SHA-256":
		return scram.Auth{User: user, Pass: password}.AsSha256Mechanism(), nil
	case "SCRAM-SHA-512":
		return scram.Auth{User: user, Pass: password}.AsSha512Mechanism(), nil
	}
	return nil, fmt.Errorf("SASL mechanism %q is not supported: use PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512", name)
}

// FatalError is a failure that no retry can mend.
type FatalError struct {
	Err error
	// Fix is what the operator should do.
	Fix string
}

func (e *FatalError) Error() string { return e.Err.Error() + "; " + e.Fix }

func (e *FatalError) Unwrap() error { return e.Err }

// IsFatal reports whether retrying after err is of no use.
func IsFatal(err error) bool {
	var (
		fatal *FatalError
		gap   *GapError
	)
	return errors.As(err, &fatal) || errors.As(err, &gap)
}

var fixes = []struct {
	cause error
	fix   string
}{
	{kerr.SaslAuthenticationFailed, "check username and password under sasl"},
	{kerr.UnsupportedSaslMechanism, "set sasl's mechanism to one in the broker's sasl.enabled.mechanisms"},
	{kerr.IllegalSaslState, "this listener takes no SASL: remove sasl, or use the port of one that does"},
	{kerr.TopicAuthorizationFailed, "grant the user Describe on the topic, and Read or Write"},
	{kerr.GroupAuthorizationFailed, "grant the user Read on the consumer group"},
	{kerr.ClusterAuthorizationFailed, "grant the user IdempotentWrite on the cluster, or set idempotent_write: false"},
	{kerr.FencedInstanceID, "give each process an instance_id of its own"},
	{kerr.InvalidSessionTimeout, "keep session_timeout between the broker's group.min.session.timeout.ms and group.max.session.timeout.ms"},
	{kerr.InconsistentGroupProtocol, "another kind of client uses this consumer_group: choose a new name"},
	{kerr.InvalidTopicException, "a topic's name may hold only ASCII letters, digits, '.', '_' and '-'"},
	{kerr.MessageTooLarge, "raise max_message_bytes, and the topic's max.message.bytes with it"},
	{kerr.InvalidRecord, "a compacted topic needs a key on every message"},
}

// Explain turns err into a FatalError when its cause is a setting or a missing right.
func Explain(err error) error {
	if err == nil || IsFatal(err) {
		return err
	}
	for _, known := range fixes {
		if errors.Is(err, known.cause) {
			return &FatalError{err, known.fix}
		}
	}
	var certificate *tls.CertificateVerificationError
	if errors.As(err, &certificate) {
		return &FatalError{err, "name the broker's certificate authority in tls.root_cas_file, and the broker by a name that its certificate holds"}
	}
	return err
}

// Open returns a client once a broker has answered it.
func (c Connection) Open(ctx context.Context, opts ...kgo.Opt) (*kgo.Client, error) {
	base := []kgo.Opt{kgo.SeedBrokers(c.Brokers...), kgo.SASL(c.SASL...)}
	if c.ClientID != "" {
		base = append(base, kgo.ClientID(c.ClientID))
	}
	if c.TLS != nil {
		base = append(base, kgo.DialTLSConfig(c.TLS))
	}
	if c.MetadataMaxAge > 0 {
		base = append(base, kgo.MetadataMaxAge(c.MetadataMaxAge), kgo.MetadataMinAge(min(c.MetadataMaxAge, time.Second)))
	}
	client, err := kgo.NewClient(append(base, opts...)...)
	if err != nil {
		return nil, &FatalError{err, "correct the kafka settings"}
	}
	if err := c.ping(ctx, client); err != nil {
		client.CloseAllowingRebalance()
		return nil, err
	}
	return client, nil
}

func (c Connection) ping(ctx context.Context, client *kgo.Client) error {
	err := client.Ping(ctx)
	if err == nil {
		return nil
	}
	var hint string
	if errors.Is(err, io.EOF) {
		hint = " (a broker hangs up when tls or sasl does not suit its listener, and some on a wrong password)"
	}
	return Explain(fmt.Errorf("reach Kafka at %s: %w%s", strings.Join(c.Brokers, ", "), err, hint))
}
