package notify

import (
	"bytes"
	"cmp"
	"context"
	"errors"

	"github.com/wneessen/go-mail"

	"github.com/apdex-stream/apdex-stream/internal/apdex/report"
	"github.com/apdex-stream/apdex-stream/internal/app/config"
)

type email struct{ config.Email }

// send writes plain text, in which no name can be markup.
func (e email) send(ctx context.Context, m message) error {
	letter := mail.NewMsg()
	to, err := e.Recipients()
	err = errors.Join(err, letter.From(e.From), letter.To(to...))
	letter.Subject(asPlain.text.Replace(m.subject))
	letter.SetGenHeader("Auto-Submitted", "auto-generated")
	letter.SetBodyString(mail.TypeTextPlain, m.render(asPlain)+"\n")
	if m.fileName != "" {
		err = errors.Join(err, letter.AttachReader(m.fileName, bytes.NewReader(m.file), mail.WithFileContentType(report.WorkbookType)))
	}
	if err != nil {
		return err
	}
	client, err := mail.NewClient(e.Host, e.options()...)
	if err != nil {
		return err
	}
	// The library heeds ctx only while it connects, and has a timeout for each later step.
	sent := make(chan error, 1)
	go func() {
		err := client.DialAndSendWithContext(ctx, letter)
		if letter.IsDelivered() { // A server that hangs up before QUIT has still taken it.
			err = nil
		}
		sent <- err
	}()
	select {
	case err := <-sent:
		return err
	case <-ctx.Done():
		return errors.New("the SMTP server did not answer in time")
	}
}

func (e email) options() []mail.Option {
	const implicitTLSPort = 465
	options := []mail.Option{mail.WithPort(e.port())}
	auth := mail.SMTPAuthAutoDiscover
	switch {
	case e.TLS == "tls" || e.TLS == "" && e.Port == implicitTLSPort:
		options = append(options, mail.WithSSL())
	case e.TLS == "none" || e.TLS == "" && config.IsLoopback(e.Host):
		options, auth = append(options, mail.WithTLSPolicy(mail.NoTLS)), mail.SMTPAuthPlainNoEnc
	default:
		options = append(options, mail.WithTLSPolicy(mail.TLSMandatory))
	}
	if e.Username != "" {
		options = append(options, mail.WithSMTPAuth(auth), mail.WithUsername(e.Username), mail.WithPassword(e.Password))
	}
	return options
}

func (e email) port() int {
	return cmp.Or(e.Port, map[string]int{"tls": 465, "none": 25}[e.TLS], 587)
}
