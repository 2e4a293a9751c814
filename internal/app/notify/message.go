// Package notify tells people of incidents, of what needs the operator, and of the week's or month's results.
//
// Each channel has a ledger in ClickHouse of what it has been told and what waits to be sent. An event
// enters both in one write, so it is told once, whichever process runs the channel's job. Only a crash
// between a receiver's answer and the next write repeats a message.
package notify

import (
	"fmt"
	"strings"
	"unicode/utf16"

	"github.com/apdex-stream/apdex-stream/internal/redact"
)

// notice is the news of one event. Its texts have foreign parts marked by quoted.
type notice struct {
	Title string   `json:"title"`
	Lines []string `json:"lines,omitempty"`
	Link  string   `json:"link,omitempty"`
}

// message is what is sent at once.
type message struct {
	subject string
	notices []notice
	// fileName is empty with no attachment.
	fileName string
	file     []byte
}

// Text from 1C or from an error stands between these, and cannot hold them.
const quoteOpens, quoteCloses = "\x02", "\x03"

// quoted marks text that a receiver must not take for markup, a mention or a link.
func quoted(text string, longest int) string {
	runes := []rune(redact.Printable(redact.Text(strings.ToValidUTF8(text, "\uFFFD"))))
	if len(runes) > longest {
		runes = append(runes[:longest-1], '…')
	}
	if len(runes) == 0 {
		return "-"
	}
	return quoteOpens + string(runes) + quoteCloses
}

func name(text string) string { return quoted(text, 150) }

// style is how a receiver wants its text.
type style struct {
	text  *strings.Replacer
	title string
	link  func(string) string
}

var (
	entities = []string{"&", "&amp;", "<", "&lt;", ">", "&gt;"}
	asPlain  = style{strings.NewReplacer(quoteOpens, "", quoteCloses, ""), "%s", func(link string) string { return link }}
	asHTML   = style{
		strings.NewReplacer(append(entities, quoteOpens, "<code>", quoteCloses, "</code>")...), "<b>%s</b>", strings.NewReplacer(entities...).Replace,
	}
	// A code span is the one thing that Slack and Mattermost both leave as it is.
	asMarkdown = style{
		strings.NewReplacer(append(entities, quoteOpens, "`", quoteCloses, "`", "`", "ˋ")...), "%s", func(link string) string { return link },
	}
)

func (m message) render(s style) string {
	var parts []string
	for _, n := range m.notices {
		lines := []string{fmt.Sprintf(s.title, s.text.Replace(n.Title))}
		for _, line := range n.Lines {
			lines = append(lines, s.text.Replace(line))
		}
		if n.Link != "" {
			lines = append(lines, s.link(n.Link))
		}
		parts = append(parts, strings.Join(lines, "\n"))
	}
	return strings.Join(parts, "\n\n")
}

// fits reports whether Telegram, which has the lowest limit, takes the message.
func (m message) fits() bool { return len(utf16.Encode([]rune(m.render(asPlain)))) <= 4000 }

// fold makes one message of all that waits. More than a few notices shrink to their titles, the newest kept.
func (w words) fold(notices []notice, dropped int, page string) message {
	const inFull = 3
	m := message{subject: notices[0].Title, notices: notices}
	if len(notices) > 1 {
		m.subject = w.say("%d events", len(notices)+dropped)
	}
	for shown := len(notices); len(m.notices) > inFull || !m.fits(); shown-- {
		folded := notice{Title: m.subject, Link: page}
		if more := len(notices) + dropped - shown; more > 0 {
			folded.Lines = []string{w.say("Earlier events left out: %d", more)}
		}
		for _, n := range notices[len(notices)-shown:] {
			folded.Lines = append(folded.Lines, "• "+n.Title)
		}
		if m.notices = []notice{folded}; shown == 0 {
			break
		}
	}
	return m
}
