package config

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// HTTP is the `http` section: the server of the page, the metrics and the probes.
type HTTP struct {
	Enabled  bool   `yaml:"enabled"`
	Address  string `yaml:"address"`
	Username string `yaml:"username"`
	// Password, when set, guards everything but the probes.
	Password string `yaml:"password"`
	CertFile string `yaml:"cert_file"`
	KeyFile  string `yaml:"key_file"`
	// PublicURL is where people open the page, if that is not Address.
	PublicURL      string `yaml:"public_url,omitempty"`
	DebugEndpoints bool   `yaml:"debug_endpoints"`
}

// Check refuses an address that is malformed, or that other machines could read without a password.
func (h HTTP) Check() error {
	if !h.Enabled {
		return nil
	}
	if err := h.checkAddress(); err != nil {
		return fmt.Errorf("http.address: %w", err)
	}
	if host, _, _ := net.SplitHostPort(h.Address); !IsLoopback(host) && h.Password == "" {
		return fmt.Errorf("http.address %s can be reached from other machines, and the page shows user names: "+
			"set http.password or APDEX_HTTP_PASSWORD, or listen on 127.0.0.1", h.Address)
	}
	return nil
}

func (h HTTP) checkAddress() error {
	_, port, err := net.SplitHostPort(h.Address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return fmt.Errorf("%q is not host:port, such as 127.0.0.1:4195", h.Address)
	}
	return nil
}

// IsLoopback reports whether a host name or an address can only mean this machine.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}
