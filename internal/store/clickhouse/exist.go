package clickhouse

import "os"

// MayExist is false for an address that is not valid, and for a local: folder that opening would create.
func (c Config) MayExist() bool {
	a, err := parseDSN(c.DSN)
	if err == nil && a.dir != "" {
		_, err = os.Stat(a.dir)
	}
	return err == nil
}
