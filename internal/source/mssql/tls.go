package mssql

import (
	"crypto/x509"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/microsoft/go-mssqldb/msdsn"
)

// secure fills in what the settings leave unsaid of encryption. All is encrypted, and the server's
// certificate is checked unless nothing leaves this machine. As in Microsoft's drivers, a connection
// that declines encryption checks nothing.
func (s settings) secure() {
	encrypt, stated := s[msdsn.Encrypt]
	declined := slices.Contains([]string{"false", "f", "no", "0", "optional"}, strings.ToLower(encrypt))
	if !stated {
		s[msdsn.Encrypt] = "true"
	}
	_, trustStated := s[msdsn.TrustServerCertificate]
	local := loopback(s[msdsn.Server]) && loopback(s[msdsn.FailoverPartner])
	if !trustStated && s[msdsn.Certificate]+s[msdsn.ServerCertificate] == "" && (declined || !stated && local) {
		s[msdsn.TrustServerCertificate] = "true"
	}
}

func loopback(server string) bool {
	host, _, _ := strings.Cut(strings.ToLower(server), `\`)
	return slices.Contains([]string{"", ".", "(local)", "localhost"}, host) || net.ParseIP(host).IsLoopback()
}

// Exposed reports whether a connection's rows cross a network in the clear.
func Exposed(config msdsn.Config) bool {
	return !loopback(config.Host) && config.Encryption != msdsn.EncryptionRequired && config.Encryption != msdsn.EncryptionStrict
}

// readAuthority reads PEM or DER. The driver goes by the file's extension, and refuses Windows's .cer and .crt.
func readAuthority(path string) (*x509.CertPool, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("its setting certificate: %w", err)
	}
	pool := x509.NewCertPool()
	if pool.AppendCertsFromPEM(content) {
		return pool, nil
	}
	certificate, err := x509.ParseCertificate(content)
	if err != nil {
		return nil, fmt.Errorf("its setting certificate names %s, which is not a certificate in PEM or DER", path)
	}
	pool.AddCert(certificate)
	return pool, nil
}
