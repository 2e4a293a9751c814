package dba

import (
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

// OwnLogin reports whether the login is one that exists for the product alone.
func (p Plan) OwnLogin() bool { return strings.HasPrefix(p.Login, LoginPrefix) }

// SID returns the login's id. It is the same on every replica, so the database's user fits them all.
func (p Plan) SID() string {
	digest := sha256.Sum256([]byte("apdex-stream login " + strings.ToLower(p.Login)))
	return fmt.Sprintf("0x%X", digest[:16])
}

// PasswordHash returns the password as CREATE LOGIN takes it with HASHED, so that the scripts hold no
// secret. The salt is fixed, for init to write the same script twice; the password is random.
func (p Plan) PasswordHash() (string, error) {
	salt := sha256.Sum256([]byte(p.Database + "\x00" + p.Login))
	return hashPassword(p.Password, salt[:4])
}

// hashPassword gives the form of SQL Server 2012, which later versions accept.
func hashPassword(password string, salt []byte) (string, error) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().Bytes([]byte(password))
	return fmt.Sprintf("0x0200%X%X", salt, sha512.Sum512(append(wide, salt...))), err
}
