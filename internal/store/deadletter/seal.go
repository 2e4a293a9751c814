package deadletter

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// sealedPrefix begins a stored event that is base64 of a nonce and its AES-256-GCM ciphertext.
const sealedPrefix = "sealed:1:"

// Seal keeps what a pipeline masks out of its dead letters. The zero Seal changes nothing.
type Seal struct {
	Secret string
	// Former is another secret of the pipeline, which may have sealed its older letters.
	Former string
	// Columns are the source columns that are masked. With none, any may be.
	Columns []string
}

// Sealed reports whether the letter's event can be read only with its pipeline's secret.
func (l Letter) Sealed() bool { return strings.HasPrefix(l.Raw, sealedPrefix) }

// Close gives a letter its id. With a secret it encrypts the event, and takes masked values out of the reason.
func (s Seal) Close(l Letter) Letter {
	l.ID = IDOf([]byte(l.Raw))
	if s.Secret == "" {
		return l
	}
	// A plain digest would confirm a guess at the name.
	mac := hmac.New(sha256.New, s.key("id"))
	mac.Write([]byte(l.ID))
	l.ID, l.Reason = hex.EncodeToString(mac.Sum(nil)[:12]), s.Scrub(l.Reason, []byte(l.Raw))
	l.Raw = sealedPrefix + base64.StdEncoding.EncodeToString(s.cipher().Seal(nil, nil, []byte(l.Raw), nil))
	return l
}

// Open returns a letter's event.
func (s Seal) Open(l Letter) ([]byte, error) {
	if !l.Sealed() {
		return []byte(l.Raw), nil
	}
	sealed, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(l.Raw, sealedPrefix))
	if err == nil {
		sealed, err = s.cipher().Open(nil, nil, sealed, nil)
	}
	if err != nil && s.Former != "" {
		return Seal{Secret: s.Former}.Open(l)
	}
	if err != nil {
		return nil, errors.New("it was sealed with another secret than the file has now: replay it with that mask_users.secret or dead_letters_secret")
	}
	return sealed, nil
}

func (s Seal) key(purpose string) []byte {
	key, _ := hkdf.Key(sha256.New, []byte(s.Secret), nil, "apdex-stream dead letters "+purpose, 32) // fails only on a length
	return key
}

func (s Seal) cipher() cipher.AEAD {
	block, _ := aes.NewCipher(s.key("event")) // fails only on the key's length
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}

var quoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*("|$)`)

const hidden = "(masked)"

// Scrub takes an event's masked values out of a message about it, whole or cut short.
func (s Seal) Scrub(message string, event []byte) string {
	if s.Secret == "" {
		return message
	}
	var parsed any
	if json.Unmarshal(event, &parsed) != nil { // No part of it can be told from a name.
		return quoted.ReplaceAllString(message, hidden)
	}
	values := s.masked(parsed, len(s.Columns) == 0)
	slices.SortFunc(values, func(a, b string) int { return len(b) - len(a) })
	message = quoted.ReplaceAllStringFunc(message, func(part string) string {
		text, _, _ := strings.Cut(strings.Trim(part, `"`), "...")
		_ = json.Unmarshal([]byte(`"`+text+`"`), &text) // An excerpt may end in half an escape, and is then compared as it is.
		start := string([]rune(text)[:min(len([]rune(text)), 8)])
		if start != "" && slices.ContainsFunc(values, func(v string) bool { return strings.HasPrefix(strings.ToLower(v), strings.ToLower(start)) }) {
			return hidden
		}
		return part
	})
	for _, value := range values {
		// A whole word, so that a short name does not eat the message.
		word := regexp.MustCompile(`(?i)(^|[^\pL\pN_])` + regexp.QuoteMeta(value) + `($|[^\pL\pN_])`)
		message = word.ReplaceAllString(message, "${1}"+hidden+"${2}")
	}
	return message
}

// masked lists the texts below a JSON value that may be masked. Those outside the row's images are not.
func (s Seal) masked(value any, all bool) (texts []string) {
	const longest = 1000
	switch v := value.(type) {
	case string:
		v = strings.TrimSpace(v)
		if all && v != "" {
			return []string{string([]rune(v)[:min(len([]rune(v)), longest)])}
		}
	case []any:
		for _, item := range v {
			texts = append(texts, s.masked(item, all)...)
		}
	case map[string]any:
		for name, member := range v {
			_, isBlock := member.(map[string]any)
			if name == "op" || isBlock && (name == "source" || name == "schema") {
				continue
			}
			texts = append(texts, s.masked(member, all || slices.ContainsFunc(s.Columns, func(c string) bool { return strings.EqualFold(c, name) }))...)
		}
	}
	return texts
}

// unsealed selects the letters of a pipeline, and of its domain under the file's former names, that are not sealed.
func unsealed(pipeline, domain string) string {
	return fmt.Sprintf(" WHERE (pipeline = %s OR domain != '' AND domain = %s) AND NOT startsWith(raw, '%s')",
		clickhouse.Literal(pipeline), clickhouse.Literal(domain), sealedPrefix)
}

// CountUnsealed returns how many letters SealStored would seal.
func CountUnsealed(ctx context.Context, db *clickhouse.DB, pipeline, domain string) (n uint64, err error) {
	if err := db.QueryRow(ctx, "SELECT uniqExact(pipeline, id) FROM dead_letters"+unsealed(pipeline, domain)).Scan(&n); err != nil {
		return 0, fmt.Errorf("count dead letters: %w", err)
	}
	return n, nil
}

// SealStored seals the letters that were stored before a pipeline had a secret. They keep their age.
func (s Seal) SealStored(ctx context.Context, db *clickhouse.DB, pipeline, domain string) (n int, err error) {
	var sealed []Letter
	err = Pages(ctx, db, Filter{}, nil, func(page []Letter) error {
		page = slices.DeleteFunc(page, func(l Letter) bool {
			return l.Sealed() || l.Pipeline != pipeline && (domain == "" || l.Domain != domain)
		})
		for _, l := range page {
			l.Pipeline = pipeline
			sealed = append(sealed, s.Close(l))
		}
		if _, err := Put(ctx, db, sealed); err != nil {
			return err
		}
		n, sealed = n+len(sealed), nil
		return Remove(ctx, db, page)
	})
	return n, err
}
