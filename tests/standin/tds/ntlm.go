package tds

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	"golang.org/x/crypto/md4" //nolint:staticcheck // NTLM is defined over MD4.

	"github.com/apdex-stream/apdex-stream/tests/standin/sqlval"
)

// Unicode, NTLM, extended session security and target information: together they ask for NTLMv2.
const ntlmFlags = 0x00000001 | 0x00000200 | 0x00080000 | 0x00800000

// challenge runs the server's half of NTLMv2.
func (c *Conn) challenge(login Login) (Login, error) {
	nonce := []byte(rand.Text()[:8])
	const payloadAt = 48
	m := le.AppendUint32([]byte("NTLMSSP\x00"), 2)
	m = append(m, 0, 0, 0, 0, payloadAt, 0, 0, 0) // no target name
	m = append(le.AppendUint32(m, ntlmFlags), nonce...)
	m = append(m, make([]byte, 8)...)
	m = append(m, 4, 0, 4, 0, payloadAt, 0, 0, 0, 0, 0, 0, 0) // an empty list of target facts
	c.token(tokenSSPI, m)
	if err := c.Flush(true); err != nil {
		return login, err
	}

	answer, err := readMessage(c.transport)
	if err != nil || answer.kind != packetSSPI {
		return login, errors.Join(errMalformed, err)
	}
	field := func(at int) []byte {
		start := int(le.Uint32(answer.body[at+4:]))
		return answer.body[start : start+int(le.Uint16(answer.body[at:]))]
	}
	domain, user := sqlval.DecodeUTF16(field(28)), sqlval.DecodeUTF16(field(36))
	proof, blob := field(20)[:md5.Size], field(20)[md5.Size:]
	login.User, login.Windows = domain+`\`+user, true
	login.Proves = func(password string) bool {
		hash := md4.New()
		hash.Write(sqlval.AppendUTF16(nil, password))
		key := sign(hash.Sum(nil), sqlval.AppendUTF16(nil, strings.ToUpper(user)+domain))
		return hmac.Equal(proof, sign(key, slices.Concat(nonce, blob)))
	}
	return login, nil
}

func sign(key, data []byte) []byte {
	mac := hmac.New(md5.New, key)
	mac.Write(data)
	return mac.Sum(nil)
}
