package notify

import (
	"cmp"
	"net/url"
	"strings"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/apdex/incident"
	"github.com/apdex-stream/apdex-stream/internal/apdex/incident/detect"
)

// link returns the address of one of the page's views, given as names and values.
func (c *Channel) link(path string, parameters ...string) string {
	if c.page == "" {
		return ""
	}
	query := url.Values{"lang": {cmp.Or(c.config.Language, "en")}}
	for i := 0; i < len(parameters); i += 2 {
		query.Set(parameters[i], parameters[i+1])
	}
	return c.page + path + "?" + query.Encode()
}

func (c *Channel) operationsOf(i incident.Incident) string {
	if len(i.Operations) > 1 {
		return c.say("%s and %d more", name(i.Operations[0]), len(i.Operations)-1)
	}
	return name(i.Operations[0])
}

func (c *Channel) incidentOpened(i incident.Incident, again bool) notice {
	const named = 3
	title := map[bool]string{false: "🔴 %s: %s is %s times slower than usual", true: "🔴 %s: %s is slow again, %s times"}[again]
	n := notice{
		Title: c.say(title, name(i.Domain), c.operationsOf(i), c.number(i.Slowdown, 1)),
		Lines: []string{c.say("Since %s.", c.moment(i.StartedAt)), c.causeOf(i)},
		Link:  c.link("", "view", "incident", "domain", i.Domain, "incident", i.Key()),
	}
	var users, others []string
	for _, user := range i.Evidence.Users[:min(len(i.Evidence.Users), named)] {
		users = append(users, name(user.Value))
	}
	if i.Cause == nil || i.Cause.By != detect.ByUser {
		n.Lines = append(n.Lines, c.say("Users affected: %d, most of all %s.", i.Evidence.UserCount, strings.Join(users, ", ")))
	}
	for _, operation := range i.Operations[1:min(len(i.Operations), named+1)] {
		others = append(others, name(operation))
	}
	if len(others) > 0 {
		n.Lines = append(n.Lines, c.say("Also slow: %s.", strings.Join(others, ", ")))
	}
	n.Lines = append(n.Lines, c.sizeOf(i))
	return n
}

func (c *Channel) incidentEnded(i incident.Incident) notice {
	title := cmp.Or(map[detect.Outcome]string{
		detect.Recovered: "🟢 %s: %s is back to normal", detect.NewUsual: "🟡 %s: %s stays slow: it is the new usual",
	}[i.Outcome], closed)
	return notice{
		Title: c.say(title, name(i.Domain), c.operationsOf(i)),
		Lines: []string{
			c.say("It was %s times slower from %s, for %s.", c.number(i.Slowdown, 1), c.moment(i.StartedAt), c.length(i.LastSlowAt.Sub(i.StartedAt))),
			c.causeOf(i), c.sizeOf(i),
		},
		Link: c.link("", "view", "incident", "domain", i.Domain, "incident", i.Key()),
	}
}

const closed = "🟡 %s: the slowdown of %s is closed, as its measurements no longer show it"

func (c *Channel) causeOf(i incident.Incident) string {
	if i.Cause == nil {
		return c.say("No one release, client or user explains it.")
	}
	return c.say(map[detect.Dimension]string{
		detect.ByVersion: "Cause: the release %s.", detect.ByClient: "Only in the client %s.", detect.ByUser: "Only for the user %s.",
	}[i.Cause.By], name(i.Cause.Value))
}

func (c *Channel) sizeOf(i incident.Incident) string {
	return c.say("APDEX %s, usually %s. p95 %s s, usually %s s. Measurements: %d.",
		c.number(i.Apdex, 3), c.number(i.ApdexUsual, 3), c.number(i.P95Seconds, 2), c.number(i.P95SecondsUsual, 2), i.Count)
}

func (c *Channel) trouble(kind string) string { return c.say(cmp.Or(troubles[kind], needsAttention)) }

func (c *Channel) problemBegan(p problem, text string, zone *time.Location) notice {
	n := notice{Title: "🔴 " + name(p.Pipeline) + ": " + c.trouble(p.Kind), Link: c.link("", "view", "pipelines")}
	if text != "" {
		n.Lines = []string{quoted(text, 700)}
	}
	n.Lines = append(n.Lines, c.say("Since %s.", c.moment(p.Since.In(zone))))
	return n
}

func (c *Channel) problemEnded(p problem) notice {
	return notice{
		Title: c.say("🟢 %s: resolved (%s)", name(p.Pipeline), c.trouble(p.Kind)),
		Lines: []string{c.say("It lasted %s.", c.length(p.Gone.Sub(p.Since)))},
	}
}
