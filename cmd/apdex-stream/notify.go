package main

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/app/config"
	"github.com/apdex-stream/apdex-stream/internal/app/notify"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

func notifyCommand() *cli.Command {
	return &cli.Command{
		Name:  "notify",
		Usage: "Try the channels under notify in config.yaml",
		Subcommands: []*cli.Command{
			{Name: "test", Usage: "Send a test message through each channel", Flags: loaderFlags(), Action: runNotifyTest},
			{Name: "digest", Usage: "Send the last week's or month's digest now, through each channel that has one", Flags: loaderFlags(), Action: runNotifyDigest},
		},
	}
}

func loadChannels(c *cli.Context) (*config.Settings, []*notify.Channel, error) {
	s, err := loadSettings(c)
	if err != nil {
		return nil, nil, err
	}
	if len(s.Notify) == 0 {
		return nil, nil, errors.New("config.yaml has no channel: list a webhook, telegram or email under notify")
	}
	return s, notify.Channels(s), nil
}

// outcomes prints how each try to send went.
type outcomes struct{ tried, failed int }

func (o *outcomes) add(c *cli.Context, what string, err error) {
	o.tried++
	if err != nil {
		o.failed++
		_, _ = fmt.Fprintf(c.App.Writer, "FAILED  %s: %v\n", what, err)
		return
	}
	_, _ = fmt.Fprintf(c.App.Writer, "sent    %s\n", what)
}

func (o *outcomes) err() error {
	if o.failed > 0 {
		return fmt.Errorf("%d of %d could not be sent", o.failed, o.tried)
	}
	return nil
}

func runNotifyTest(c *cli.Context) error {
	_, channels, err := loadChannels(c)
	if err != nil {
		return err
	}
	var o outcomes
	for _, channel := range channels {
		o.add(c, channel.Name, channel.Test(c.Context))
	}
	return o.err()
}

func runNotifyDigest(c *cli.Context) error {
	s, channels, err := loadChannels(c)
	if err != nil {
		return err
	}
	return withClickHouse(c, s.ClickHouse, func(db *clickhouse.DB) error {
		domains, err := apdex.ActiveDomains(c.Context, db)
		if err != nil {
			return err
		}
		var names []string
		for _, domain := range domains {
			names = append(names, domain.Name)
		}
		var o outcomes
		for _, channel := range channels {
			if err := channel.CheckDomains(names); err != nil {
				o.add(c, channel.Name, err)
			}
			for _, domain := range domains {
				if channel.HasDigest(domain.Name) {
					o.add(c, channel.Name+", "+domain.Name, channel.SendDigest(c.Context, db, domain))
				}
			}
		}
		if o.tried == 0 {
			return errors.New("no channel gets a digest of a stored domain: give one `digest: weekly` or `digest: monthly`")
		}
		return o.err()
	})
}
