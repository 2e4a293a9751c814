package notify

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/app/config"
	"github.com/apdex-stream/apdex-stream/internal/redact"
)

// sendTimeout bounds one try.
const sendTimeout = 30 * time.Second

// sender delivers to one kind of receiver. It returns nil only if the receiver has said that it took the message.
type sender interface {
	send(context.Context, message) error
}

// Channel is an item of `notify` in config.yaml.
type Channel struct {
	// Name is its kind and its place in the list, for people. id stays the same when the list is reordered.
	Name, id string
	config   config.Channel
	page     string
	sender   sender
	words
}

// Channels returns those of the settings. One that is listed twice counts once.
func Channels(s *config.Settings) (channels []*Channel) {
	for i, item := range s.Notify {
		c := &Channel{config: item, page: s.HTTP.PageURL(), words: words{item.Language == "ru"}}
		var kind, destination string
		switch {
		case item.Webhook != nil:
			kind, destination, c.sender = "webhook", item.Webhook.URL, webhook{*item.Webhook}
		case item.Telegram != nil:
			kind, destination, c.sender = "telegram", item.Telegram.Chat, &telegram{*item.Telegram}
		default:
			kind, destination, c.sender = "email", strings.Join(item.Email.To, ","), email{*item.Email}
		}
		sum := sha256.Sum256(fmt.Append(nil, destination, item.Domains, item.Language, item.Digest))
		c.Name, c.id = fmt.Sprintf("%s (item %d of notify)", kind, i+1), fmt.Sprintf("%s-%x", kind, sum[:6])
		if !slices.ContainsFunc(channels, func(known *Channel) bool { return known.id == c.id }) {
			channels = append(channels, c)
		}
	}
	return channels
}

func (c *Channel) covers(domain string) bool {
	return len(c.config.Domains) == 0 || slices.ContainsFunc(c.config.Domains, func(listed string) bool { return strings.EqualFold(listed, domain) })
}

// CheckDomains fails if the channel lists a domain that is not among the known. Reading config.yaml cannot
// tell, since a domain may be loaded from a file or run by another process.
func (c *Channel) CheckDomains(known []string) error {
	unknown := slices.DeleteFunc(slices.Clone(c.config.Domains), func(listed string) bool {
		return slices.ContainsFunc(known, func(domain string) bool { return strings.EqualFold(listed, domain) })
	})
	if len(unknown) == 0 || len(known) == 0 {
		return nil
	}
	return fmt.Errorf("there is no domain %s, only %s: correct the channel's `domains` in config.yaml, and restart",
		strings.Join(unknown, " or "), strings.Join(known, ", "))
}

// Test sends a message that says what it is.
func (c *Channel) Test(ctx context.Context) error {
	return c.sendOne(ctx, notice{
		Title: c.say("A test of apdex-stream's notifications"),
		Lines: []string{c.say("Incidents, and whatever needs the operator, will come here.")}, Link: c.link(""),
	})
}

func (c *Channel) sendOne(ctx context.Context, n notice) error {
	return c.send(ctx, message{subject: n.Title, notices: []notice{n}})
}

// send gives a message that is under way a moment to arrive when ctx ends, or the next process would repeat it.
func (c *Channel) send(ctx context.Context, m message) error {
	const grace = 2 * time.Second
	sending, cancel := context.WithTimeout(context.WithoutCancel(ctx), sendTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })()
	if err := c.sender.send(sending, m); err != nil {
		return &refusal{redact.Printable(redact.Text(err.Error())), askedToWait(err)}
	}
	return nil
}

// refusal is a failure to send. Its text holds no secret.
type refusal struct {
	text string
	wait time.Duration
}

func (r *refusal) Error() string { return r.text }

func askedToWait(err error) time.Duration {
	if r, refused := errors.AsType[*refusal](err); refused {
		return min(r.wait, time.Hour)
	}
	return 0
}
