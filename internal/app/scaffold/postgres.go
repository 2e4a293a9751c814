package scaffold

import (
	"cmp"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

// postgresDSN keeps the address and the options of init's connection.
func (p Project) postgresDSN() string {
	u, options := *p.Postgres, p.Postgres.Query()
	options.Del("user")
	options.Del("password")
	u.User, u.RawQuery = url.UserPassword(p.Login, cmp.Or(p.Password, "PASSWORD")), options.Encode()
	return u.String()
}

// TablePattern matches the names of the tables that the pipeline and doctor read.
func (p Project) TablePattern() string {
	var names []string
	for _, t := range p.Base.Tables() {
		names = append(names, regexp.QuoteMeta(t.Name))
	}
	return "^((" + strings.Join(names, "|") + ")(x1)?|params|config|_yearoffset)$"
}

// Verifier returns the password as PostgreSQL stores it under SCRAM (RFC 5803), or "" unless init made
// it. The salt is fixed, for init to write the same script twice; the password is random.
func (p Project) Verifier() (string, error) {
	const rounds = 4096
	if !madeByInit.MatchString(p.Password) {
		return "", nil
	}
	salt := sha256.Sum256([]byte(p.Base.Database + "\x00" + p.Login))
	salted, err := pbkdf2.Key(sha256.New, p.Password, salt[:16], rounds, sha256.Size)
	key := func(name string) []byte {
		mac := hmac.New(sha256.New, salted)
		mac.Write([]byte(name))
		return mac.Sum(nil)
	}
	stored, text := sha256.Sum256(key("Client Key")), base64.StdEncoding.EncodeToString
	return fmt.Sprintf("SCRAM-SHA-256$%d:%s$%s:%s", rounds, text(salt[:16]), text(stored[:]), text(key("Server Key"))), err
}

// literal returns a string constant that cannot end the dollar quotes around it.
func literal(text string) string {
	if !strings.Contains(text, `\`) && !strings.Contains(text, "$apdex") {
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return "E'" + strings.NewReplacer(`\`, `\\`, "'", "''", "$", `\x24`).Replace(text) + "'"
}
