package mssql

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/microsoft/go-mssqldb/msdsn"
)

// The driver passes over a setting that it does not know. So each is looked up here, under the names
// that .NET, ODBC, OLE DB and JDBC give it: in lower case, and with no spaces, hyphens or underscores.

// settings are values by the driver's names for them, or by these two.
type settings map[string]string

const (
	instanceSetting = "instance"
	windowsSetting  = "integrated security"
)

var spellings = map[string]string{
	msdsn.Server:   "server datasource address addr networkaddress host hostname servername",
	msdsn.Port:     "port portnumber",
	msdsn.Database: "database initialcatalog databasename dbname",
	msdsn.UserID:   "userid uid user username login",
	msdsn.Password: "password pwd",
	msdsn.Encrypt:  "encrypt useencryptionfordata",
	msdsn.AppName:  "appname applicationname app",
	// Microsoft's drivers mean the time to connect. This one would apply it to every read.
	msdsn.DialTimeout:   "dialtimeout connectiontimeout connecttimeout timeout logintimeout",
	msdsn.WorkstationID: "workstationid wsid",
	instanceSetting:     "instance instancename",
	windowsSetting:      "integratedsecurity trustedconnection",
}

var ownNames = []string{
	msdsn.TrustServerCertificate, msdsn.Certificate, msdsn.ServerCertificate, msdsn.HostNameInCertificate, msdsn.TLSMin,
	msdsn.ApplicationIntent, msdsn.MultiSubnetFailover, msdsn.FailoverPartner, msdsn.FailOverPort, msdsn.FailoverPartnerSpn,
	msdsn.ServerSpn, msdsn.PacketSize, msdsn.KeepAlive, msdsn.DisableRetry, msdsn.NoTraceID, msdsn.EpaEnabled, "authenticator",
}

// immaterial settings tune a client's library, and have no bearing on what is read, or as whom.
var immaterial = strings.Fields(`driver provider description pooling minpoolsize maxpoolsize connectionlifetime loadbalancetimeout
	poolblockingperiod connectionreset enlist persistsecurityinfo multipleactiveresultsets marsconnection marsconn connectretrycount
	connectretryinterval commandtimeout asynchronousprocessing async currentlanguage language typesystemversion transactionbinding
	replication transparentnetworkipresolution ipaddresspreference autotranslate datatypecompatibility oledbservices
	useprocedureforprepare tagwithcolumncollationwhenpossible log timezone guidconversion`)

// limited settings may have only the values that ask for what is done anyway.
var limited = map[string]string{
	"authentication": "sqlpassword notspecified", "fedauth": "sqlpassword",
	"columnencryptionsetting": "disabled", "columnencryption": "disabled false",
	"userinstance": "false no", "contextconnection": "false no",
	"networklibrary": "dbmssocn", "network": "dbmssocn", "net": "dbmssocn", "protocol": "tcp",
	"attachdbfilename": "", "initialfilename": "", "extendedproperties": "", "dsn": "", "filedsn": "",
	"accesstoken": "", "changepassword": "", "enclaveattestationurl": "", "attestationprotocol": "notspecified",
}

func plain(text string) string {
	return strings.ToLower(strings.NewReplacer(" ", "", "_", "", "-", "").Replace(text))
}

// put takes a setting as it was written. The last of two wins, as in .NET.
func (s settings) put(key, value string) error {
	name := plain(key)
	for setting, names := range spellings {
		if slices.Contains(strings.Fields(names), name) {
			s[setting] = value
			return nil
		}
	}
	if at := slices.IndexFunc(ownNames, func(own string) bool { return plain(own) == name }); at >= 0 {
		s[ownNames[at]] = value
		return nil
	}
	allowed, isLimited := limited[name]
	switch {
	case slices.Contains(immaterial, name), isLimited && (value == "" || slices.Contains(strings.Fields(allowed), plain(value))):
		return nil
	case isLimited:
		return fmt.Errorf("its setting %s asks for what is not supported: remove it, and connect over TCP with a SQL or a Windows login", key)
	}
	return fmt.Errorf("its setting %q is not known: correct or remove it, or put the password in double quotes if this is a part of it", key)
}

// serverAddress is host, with an instance and a port in either order. An IPv6 address has its port after a comma or a bracket.
var serverAddress = regexp.MustCompile(`^(?i:tcp:\s*)?(?:\[([0-9A-Fa-f:.]+)\]|([0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*|(?i:\(local\))|[\pL\pN_.-]*))` +
	`(?:\\([\pL\pN_$#-]+))?(?:\s*[,:]\s*(\d+))?(?:\\([\pL\pN_$#-]+))?$`)

// settle turns the settings into what the driver must be told for them to mean what they do elsewhere.
func (s settings) settle() error {
	address := serverAddress.FindStringSubmatch(s[msdsn.Server])
	if address == nil {
		return errors.New(`its setting Server must be host, host,port or host\instance: named pipes, shared memory and LocalDB are not supported`)
	}
	s[msdsn.Server] = address[1] + address[2]
	if instance := cmp.Or(address[3], address[5], s[instanceSetting]); instance != "" && !strings.EqualFold(instance, "MSSQLSERVER") {
		s[msdsn.Server] += `\` + instance
	}
	if address[4] != "" {
		s[msdsn.Port] = address[4]
	}
	if err := s.settlePartner(); err != nil {
		return err
	}
	switch plain(s[msdsn.ApplicationIntent]) {
	case "readonly":
		s[msdsn.ApplicationIntent] = "ReadOnly"
	case "", "readwrite":
	default:
		return errors.New("its setting ApplicationIntent must be ReadOnly or ReadWrite")
	}
	switch plain(s[windowsSetting]) {
	case "", "false", "no":
	case "true", "yes", "sspi":
		if strings.Contains(s[msdsn.UserID], `\`) {
			break
		}
		if runtime.GOOS != "windows" {
			return errors.New(`its setting Integrated Security (Trusted_Connection) takes this process's Windows account, and it has none: ` +
				`remove the setting, and give User ID and Password; DOMAIN\user is a Windows login`)
		}
		delete(s, msdsn.UserID)
		delete(s, msdsn.Password)
	default:
		return errors.New("its setting Integrated Security (Trusted_Connection) must be true, false or SSPI")
	}
	return nil
}

// settlePartner splits a mirror's address. The driver takes only a host there, and the server's instance.
func (s settings) settlePartner() error {
	if s[msdsn.FailoverPartner] == "" {
		return nil
	}
	address := serverAddress.FindStringSubmatch(s[msdsn.FailoverPartner])
	_, instance, _ := strings.Cut(s[msdsn.Server], `\`)
	if address == nil || address[4] == "" && address[3] != "" && !strings.EqualFold(address[3], cmp.Or(instance, "MSSQLSERVER")) {
		return errors.New("its setting Failover Partner must be host or host,port: give the port of an instance that is not named as the server's")
	}
	s[msdsn.FailoverPartner] = address[1] + address[2]
	if address[4] != "" {
		s[msdsn.FailOverPort] = address[4]
	}
	return nil
}
