package notify

import (
	"encoding/json"
	"io"
	"mime"
	"mime/quotedprintable"
	"net/http"
	"net/mail"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/apdex/incident"
	"github.com/apdex-stream/apdex-stream/internal/apdex/incident/detect"
	"github.com/apdex-stream/apdex-stream/tests/harness"
)

const (
	token   = "123456:bot-secret"
	oddName = "<b>Заказ</b> & `*x*` @channel\r\nBcc: c@example.com"
)

var noon = time.Date(2026, time.March, 10, 12, 0, 0, 0, time.FixedZone("", 3*3600))

func slowdown(id, operation string, detected time.Time) incident.Incident {
	return incident.Incident{
		ID: id, Domain: "orders", Operations: []string{operation}, StartedAt: detected.Add(-10 * time.Minute), DetectedAt: detected, LastSlowAt: detected,
		Cause: &detect.Cause{By: detect.ByVersion, Value: "2.5.1"}, Slowdown: 3.24,
		Size:     incident.Size{Count: 40, ApdexUsual: 0.95, Apdex: 0.6, P95SecondsUsual: 1.2, P95Seconds: 4},
		Evidence: incident.Evidence{UserCount: 7, Users: []detect.Share{{Value: "Иванова"}}},
	}
}

func field(t *testing.T, r request, name string) string {
	var fields map[string]any
	require.NoError(t, json.Unmarshal([]byte(r.body), &fields))
	return fields[name].(string)
}

func TestAWebhookSaysWhatHowMuchSinceWhenAndForWhomAndNamesStayText(t *testing.T) {
	t.Parallel()
	r := newReceiver(t)
	c := channel(t, "webhook: {url: '"+r.URL+"/hooks/x'}")
	require.NoError(t, c.sendOne(t.Context(), c.incidentOpened(slowdown("a1", oddName, noon), false)))
	require.Equal(t, "🔴 `orders`: `&lt;b&gt;Заказ&lt;/b&gt; &amp; ˋ*x*ˋ @channel  Bcc: c@example.com` is 3.2 times slower than usual\n"+
		"Since 2026-03-10 11:50 (UTC+03:00).\nCause: the release `2.5.1`.\nUsers affected: 7, most of all `Иванова`.\n"+
		"APDEX 0.600, usually 0.950. p95 4.00 s, usually 1.20 s. Measurements: 40.\n"+
		"https://apdex.example.com/?domain=orders&incident=a1&lang=en&view=incident", field(t, r.take()[0], "text"))
}

func TestTelegramIsReachedThroughItsProxyAndFollowsAMovedChat(t *testing.T) {
	t.Parallel()
	proxy := newReceiver(t, answer(400, `{"ok": false, "parameters": {"migrate_to_chat_id": -1005}}`))
	behind := "http://" + harness.FreeAddress(t)
	c := channel(t, "language: ru, telegram: {token: '"+token+"', chat: -5, url: '"+behind+"', proxy: '"+proxy.URL+"'}")
	require.NoError(t, c.sendOne(t.Context(), c.incidentOpened(slowdown("a1", oddName, noon), false)))
	got := proxy.take()[0]
	require.Equal(t, behind+"/bot"+token+"/sendMessage", got.url)
	require.Equal(t, []string{"-1005", "HTML"}, []string{field(t, got, "chat_id"), field(t, got, "parse_mode")})
	require.Contains(t, field(t, got, "text"), "<code>&lt;b&gt;Заказ&lt;/b&gt; &amp; `*x*` @channel  Bcc: c@example.com</code> — в 3,2 раза медленнее обычного</b>")
}

func TestMailGoesToEveryRecipientAndANameAddsNoHeader(t *testing.T) {
	t.Parallel()
	box := newMailbox(t)
	c := channel(t, box.settings())
	require.NoError(t, c.sendOne(t.Context(), c.incidentOpened(slowdown("a1", oddName, noon), false)))
	to, text := box.last()
	require.Equal(t, []string{"a@example.com", "b@example.com"}, to)
	letter, err := mail.ReadMessage(text)
	require.NoError(t, err)
	require.Empty(t, letter.Header.Get("Bcc"))
	require.Contains(t, letter.Header.Get("Content-Type"), "text/plain")
	subject, err := new(mime.WordDecoder).DecodeHeader(letter.Header.Get("Subject"))
	require.NoError(t, err)
	require.Equal(t, "🔴 orders: <b>Заказ</b> & `*x*` @channel  Bcc: c@example.com is 3.2 times slower than usual", subject)
	body, err := io.ReadAll(quotedprintable.NewReader(letter.Body))
	require.NoError(t, err)
	require.Contains(t, string(body), "Cause: the release 2.5.1.")

	// A server that offers no encryption gets no password, unless that was asked for.
	strict := channel(t, strings.Replace(box.settings(), "{", "{tls: starttls, ", 1))
	require.ErrorContains(t, strict.Test(t.Context()), "STARTTLS")
}

func TestAFailureNamesItsCauseAndNoSecret(t *testing.T) {
	t.Parallel()
	nobody := "http://" + harness.FreeAddress(t)
	telegram := func(url string) string { return "telegram: {token: '" + token + "', chat: 1, url: '" + url + "'}" }
	hook := func(url string) string { return "webhook: {url: '" + url + "/hooks/hook-secret-x'}" }
	for item, want := range map[string]refusal{
		hook(nobody):     {"connection refused", 0},
		telegram(nobody): {"connection refused", 0},
		hook(newReceiver(t, answer(429, "", "Retry-After", "90")).URL):                                                        {"429 Too Many Requests", 90 * time.Second},
		hook(newReceiver(t, answer(http.StatusFound, "", "Location", "/login")).URL):                                          {"302 Found", 0},
		telegram(newReceiver(t, answer(429, `{"description": "slow down `+token+`", "parameters": {"retry_after": 7}}`)).URL): {"slow down ***", 7 * time.Second},
		telegram(newReceiver(t, answer(200, "<html>")).URL):                                                                   {"not that of the Bot API", 0},
	} {
		err := channel(t, item).Test(t.Context())
		require.ErrorContains(t, err, want.text)
		require.NotContains(t, err.Error(), "secret")
		require.Equal(t, want.wait, askedToWait(err))
	}
}

func TestMistakesInAChannelAreRefusedWithTheFix(t *testing.T) {
	t.Parallel()
	for item, want := range map[string]string{
		"webhook: {url: chat.example.com/hooks/secret-x}":                "webhook.url must be an address",
		"webhook: {address: 'http://127.0.0.1'}":                         "notify.webhook.address is not a setting",
		"slack: {}":                                                      "exactly one of webhook, telegram and email",
		"telegram: {token: 'a secret', chat: 1}":                         "telegram.token must",
		"telegram: {token: '1:a'}":                                       "telegram.chat must",
		"email: {host: 'localhost:25', from: a@example.com, to: nobody}": "its port goes in email.port",
		"webhook: {url: 'http://127.0.0.1'}, language: de":               "language must be en or ru",
		"webhook: {url: 'http://127.0.0.1'}, digest: daily":              "weekly or monthly",
	} {
		_, err := load(t, item)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "secret")
	}
}

func TestEveryRussianTextTakesTheSameValuesAsItsEnglishOne(t *testing.T) {
	t.Parallel()
	verbs := regexp.MustCompile(`%[sd]`)
	for english, russian := range inRussian {
		require.Equal(t, verbs.FindAllString(english, -1), verbs.FindAllString(russian, -1), english)
	}
	for _, english := range troubles {
		require.Contains(t, inRussian, english)
	}
}
