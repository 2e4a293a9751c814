package mssql

import (
	"errors"
	"fmt"
	"strings"

	driver "github.com/microsoft/go-mssqldb"
)

// Class is what an error means to a caller. It comes from the error's number: the text is in the
// server's language.
type Class int

// The classes of errors.
const (
	// Transient is a lost connection, a deadlock, a database that is starting, and all that is unknown.
	Transient Class = iota
	// Missing is a table, a column or the CDC metadata that is not there.
	Missing
	// Denied is a missing permission.
	Denied
	// Login is a login that the server refused, or a certificate that the client did.
	Login
	// NoDatabase is a database that cannot be opened: misnamed, not granted, or being restored.
	NoDatabase
	// Busy is a statement that gave way to the application's locks. The connection is still good.
	Busy
)

var classes = map[int32]Class{
	207: Missing, 208: Missing, 22901: Missing,
	229: Denied, 230: Denied, 262: Denied, 297: Denied, 300: Denied, 916: Denied, 15247: Denied, 22902: Denied, 22904: Denied,
	18452: Login, 18456: Login, 18470: Login, 18486: Login, 18487: Login, 18488: Login,
	4060: NoDatabase,
	1205: Busy, 1222: Busy,
}

// Number returns the number of the first error that the server sent, or 0 for any other error. The
// first is the cause: 4060, for one, is followed by a general "login failed".
func Number(err error) int32 {
	var server driver.Error
	if !errors.As(err, &server) {
		return 0
	}
	if len(server.All) > 0 {
		return server.All[0].Number
	}
	return server.Number
}

// Classify returns the class of an error that is not nil.
func Classify(err error) Class {
	if untrusted(err) {
		return Login
	}
	return classes[Number(err)]
}

// untrusted goes by Go's own wording, since the driver passes a failed handshake on as text.
func untrusted(err error) bool {
	return Number(err) == 0 && strings.Contains(err.Error(), "failed to verify certificate")
}

// Explain adds the usual fix to an error that has one.
func Explain(err error) error {
	if err == nil {
		return nil
	}
	if untrusted(err) {
		return fmt.Errorf("%w; add to the connection string certificate=FILE, the certificate of the authority that signed the server's; "+
			"or TrustServerCertificate=true, which still encrypts but does not check who answers", err)
	}
	if Number(err) == 0 && strings.Contains(err.Error(), "does not support encryption") {
		return fmt.Errorf("%w; give the server a certificate, or add Encrypt=false to the connection string to send users' names in the clear", err)
	}
	if Number(err) == 0 && strings.Contains(err.Error(), "TLS Handshake failed") {
		return fmt.Errorf("%w; if this lasts, install the server's updates for TLS 1.2; until then an old server may need "+
			"tlsmin=1.0 in the connection string, and GODEBUG=tlssha1=1,tlsrsakex=1 in the environment", err)
	}
	switch Classify(err) {
	case Login:
		return fmt.Errorf("%w; check the user and the password in the connection string", err)
	case NoDatabase:
		return fmt.Errorf("%w; check the database's name, that it is online, and that the login has a user in it", err)
	case Denied:
		return fmt.Errorf("%w; the login needs SELECT on the source tables and on the schema cdc", err)
	default:
		return err
	}
}

// ConnectionFix says what to check when the first connection fails.
func ConnectionFix(err error) string {
	if advice, ok := strings.CutPrefix(Explain(err).Error(), err.Error()+"; "); ok {
		return advice
	}
	return "check the host and the port, that TCP/IP is enabled in SQL Server Configuration Manager, and the firewall; " +
		"a named instance needs the SQL Server Browser service, or its port in the connection string"
}
