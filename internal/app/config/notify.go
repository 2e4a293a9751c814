package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/mail"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/apdex-stream/apdex-stream/internal/apdex/report"
	"github.com/apdex-stream/apdex-stream/internal/redact"
)

// Channel is an item of `notify`: one way to reach people, and what they are told.
type Channel struct {
	Webhook  *Webhook  `yaml:"webhook,omitempty"`
	Telegram *Telegram `yaml:"telegram,omitempty"`
	Email    *Email    `yaml:"email,omitempty"`
	// Domains is empty for all.
	Domains List `yaml:"domains,omitempty"`
	// Language is en or ru.
	Language string `yaml:"language,omitempty"`
	// Digest is weekly, monthly or empty. DigestHours and DigestDays are its working time, as report takes them.
	Digest      string `yaml:"digest,omitempty"`
	DigestHours string `yaml:"digest_hours,omitempty"`
	DigestDays  string `yaml:"digest_days,omitempty"`
}

// Webhook is an incoming webhook of Mattermost, Slack or the like. Its whole address is a secret.
type Webhook struct {
	URL string `yaml:"url"`
}

// Telegram is a bot and a chat that it has been added to.
type Telegram struct {
	Token string `yaml:"token"`
	Chat  string `yaml:"chat"`
	// URL is that of the Bot API, if not Telegram's own. Proxy, if set, outranks HTTPS_PROXY.
	URL   string `yaml:"url,omitempty"`
	Proxy string `yaml:"proxy,omitempty"`
}

// Email is an SMTP server and the people to write to.
type Email struct {
	Host string `yaml:"host"`
	Port int    `yaml:"port,omitempty"`
	// TLS is starttls, tls or none. Without it, the port and the host decide.
	TLS      string `yaml:"tls,omitempty"`
	Username string `yaml:"username,omitempty"`
	Password string `yaml:"password,omitempty"`
	From     string `yaml:"from"`
	To       List   `yaml:"to"`
}

// List is a list of texts, which may be written as one text if it has one item.
type List []string

// UnmarshalYAML implements yaml.Unmarshaler.
func (l *List) UnmarshalYAML(n *yaml.Node) error {
	if n.Kind == yaml.ScalarNode {
		*l = List{n.Value}
		return nil
	}
	return n.Decode((*[]string)(l))
}

// Recipients returns the addresses in To, each item of which may have several.
func (e Email) Recipients() (addresses []string, _ error) {
	list, err := mail.ParseAddressList(strings.ReplaceAll(strings.Join(e.To, ","), ";", ","))
	for _, address := range list {
		addresses = append(addresses, address.String())
	}
	return addresses, err
}

var botToken = regexp.MustCompile(`^[\w:-]+$`)

// check also has the channel's secrets hidden from now on. Its errors quote none of them.
func (c Channel) check() error {
	var problems []error
	check := func(field string, ok bool, what string) {
		if !ok {
			problems = append(problems, fmt.Errorf("%s must %s", field, what))
		}
	}
	kinds := 0
	if w := c.Webhook; w != nil {
		kinds++
		redact.Remember(w.URL)
		if address, err := url.Parse(w.URL); err == nil && len(address.RequestURI()) > len("/webhook/alerts") {
			redact.Remember(address.RequestURI())
		}
		check("webhook.url", isURL(w.URL, "http", "https"), "be an address that starts with https:// or http://")
	}
	if t := c.Telegram; t != nil {
		kinds++
		redact.Remember(t.Token)
		check("telegram.token", botToken.MatchString(t.Token), "be the token that BotFather gave, such as 123456:ABC-DEF")
		check("telegram.chat", t.Chat != "", "be the chat's number, such as -1001234567890, or a channel's '@name'")
		check("telegram.url", t.URL == "" || isURL(t.URL, "http", "https"), "be an address that starts with https:// or http://")
		check("telegram.proxy", t.Proxy == "" || isURL(t.Proxy, "http", "https", "socks5", "socks5h"), "be an address such as http://host:3128 or socks5://host:1080")
	}
	if e := c.Email; e != nil {
		kinds++
		_, _, noPort := net.SplitHostPort(e.Host)
		_, badSender := mail.ParseAddress(e.From)
		_, badRecipients := e.Recipients()
		check("email.host", e.Host != "" && noPort != nil, "be the SMTP server's name alone: its port goes in email.port")
		check("email.port", e.Port >= 0 && e.Port < 1<<16, "be a port such as 587")
		check("email.tls", slices.Contains([]string{"", "starttls", "tls", "none"}, e.TLS), "be starttls, tls or none")
		check("email.from", badSender == nil, "be an address such as apdex@example.com")
		check("email.to", badRecipients == nil, "be one address or a list of them")
		check("email.username", e.Username != "" || e.Password == "", "come with the password")
	}
	check("each item", kinds == 1, "have exactly one of webhook, telegram and email")
	check("language", slices.Contains([]string{"", "en", "ru"}, c.Language), "be en or ru")
	check("digest", slices.Contains([]string{"", "weekly", "monthly"}, c.Digest), "be weekly or monthly")
	_, err := report.ParseSchedule(c.DigestHours, "")
	check("digest_hours", err == nil, "be a range such as 09:00-18:00")
	_, err = report.ParseSchedule("", c.DigestDays)
	check("digest_days", err == nil, "be names and ranges such as mon-fri")
	return errors.Join(problems...)
}

func isURL(text string, schemes ...string) bool {
	address, err := url.Parse(text)
	return err == nil && address.Host != "" && slices.Contains(schemes, address.Scheme)
}

// PageURL returns the page's address for links in messages, or nothing if there is no page.
func (h HTTP) PageURL() string {
	host, port, _ := net.SplitHostPort(h.Address) // Check refuses a malformed one.
	switch {
	case h.PublicURL != "":
		return strings.TrimRight(h.PublicURL, "/") + "/"
	case !h.Enabled:
		return ""
	case host == "" || net.ParseIP(host).IsUnspecified():
		host, _ = os.Hostname()
	}
	scheme := map[bool]string{true: "https", false: "http"}[h.CertFile != ""]
	return scheme + "://" + net.JoinHostPort(cmp.Or(host, "localhost"), port) + "/"
}
