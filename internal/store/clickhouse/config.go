// Package clickhouse connects to the one ClickHouse that holds data, checkpoints and reports.
package clickhouse

// DefaultDSN is the address used when neither config.yaml nor CLICKHOUSE_DSN gives one.
const DefaultDSN = "local:data"

// Config is the `clickhouse` section of config.yaml.
type Config struct {
	// DSN is clickhouse://..., http(s)://... or local:DIR.
	DSN string `yaml:"dsn"`
	// Cluster, when set, makes new tables replicated and runs migrations ON CLUSTER.
	Cluster string `yaml:"cluster"`

	only   string
	domain *string
}

// For returns the Config of a domain's pipeline: among several servers, it leads to the one that the
// domain's writers use.
func (c Config) For(domain string) Config {
	c.domain = &domain
	return c
}

// Servers returns a Config for each server that the address lists, in its order.
func (c Config) Servers() []Config {
	a, err := parseDSN(c.DSN)
	if err != nil || a.dir != "" {
		return []Config{c}
	}
	servers := make([]Config, len(a.options.Addr))
	for i, server := range a.options.Addr {
		servers[i] = Config{DSN: c.DSN, Cluster: c.Cluster, only: server, domain: c.domain}
	}
	return servers
}
