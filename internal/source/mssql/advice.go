package mssql

import "strings"

// ConnectionFix says what to check when the first connection fails.
func ConnectionFix(err error) string {
	if advice, ok := strings.CutPrefix(Explain(err).Error(), err.Error()+"; "); ok {
		return advice
	}
	return "check the host and the port, that TCP/IP is enabled in SQL Server Configuration Manager, and the firewall; " +
		"a named instance needs the SQL Server Browser service, or its port in the connection string"
}
