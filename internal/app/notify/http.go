package notify

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/app/config"
)

// post returns the start of the answer, with an error unless its status is a success.
func post(ctx context.Context, address, proxy, contentType string, body []byte) (answer []byte, _ error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("its address is malformed")
	}
	request.Header.Set("Content-Type", contentType)
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
	if proxy != "" {
		transport.Proxy = func(*http.Request) (*url.URL, error) { return url.Parse(proxy) }
	}
	// A redirect would turn the POST into a GET, whose success means nothing.
	client := http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if failed, quotesAddress := errors.AsType[*url.Error](err); quotesAddress {
		return nil, failed.Err
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	answer, _ = io.ReadAll(io.LimitReader(response.Body, 1<<16)) // The status says whether it was taken.
	if response.StatusCode/100 == 2 {
		return answer, nil
	}
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After")) // 0 if there is none
	return answer, &refusal{"it answered " + response.Status, time.Duration(seconds) * time.Second}
}

type webhook struct{ config.Webhook }

// send leaves out the attachment, which a webhook cannot take.
func (w webhook) send(ctx context.Context, m message) error {
	body, err := json.Marshal(map[string]string{"text": m.render(asMarkdown)})
	if err == nil {
		_, err = post(ctx, w.URL, "", "application/json", body)
	}
	return err
}

type telegram struct{ config.Telegram }

func (t *telegram) send(ctx context.Context, m message) error {
	method, contentType, body, err := t.request(m)
	if err != nil {
		return err
	}
	base := strings.TrimRight(cmp.Or(t.URL, "https://api.telegram.org"), "/")
	text, err := post(ctx, base+"/bot"+t.Token+"/"+method, t.Proxy, contentType, body)
	var answer struct {
		OK          bool   `json:"ok"`
		Description string `json:"description"`
		Parameters  struct {
			RetryAfter int   `json:"retry_after"`
			NewChat    int64 `json:"migrate_to_chat_id"`
		} `json:"parameters"`
	}
	if json.Unmarshal(text, &answer) != nil {
		return cmp.Or(err, errors.New("its answer is not that of the Bot API: check telegram.url"))
	}
	// A group gets a new number when it grows into a supergroup.
	if chat := strconv.FormatInt(answer.Parameters.NewChat, 10); chat != "0" && chat != t.Chat && ctx.Err() == nil {
		t.Chat = chat
		return t.send(ctx, m)
	}
	if !answer.OK {
		return &refusal{fmt.Sprintf("Telegram refused it: %.200s", answer.Description), max(askedToWait(err), time.Duration(answer.Parameters.RetryAfter)*time.Second)}
	}
	return err
}

func (t *telegram) request(m message) (method, contentType string, body []byte, err error) {
	if m.fileName == "" {
		body, err = json.Marshal(struct {
			Chat      string `json:"chat_id"`
			Text      string `json:"text"`
			ParseMode string `json:"parse_mode"`
			NoPreview bool   `json:"disable_web_page_preview"`
		}{t.Chat, m.render(asHTML), "HTML", true})
		return "sendMessage", "application/json", body, err
	}
	// A caption holds 1,024 characters, which a digest without its link stays within.
	m.notices = []notice{{Title: m.notices[0].Title, Lines: m.notices[0].Lines}}
	var buffer bytes.Buffer
	form := multipart.NewWriter(&buffer)
	err = errors.Join(form.WriteField("chat_id", t.Chat), form.WriteField("caption", m.render(asHTML)), form.WriteField("parse_mode", "HTML"))
	file, fileErr := form.CreateFormFile("document", m.fileName)
	if fileErr == nil {
		_, fileErr = file.Write(m.file)
	}
	err = errors.Join(err, fileErr, form.Close())
	return "sendDocument", form.FormDataContentType(), buffer.Bytes(), err
}
