package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/mgr"
	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/apdex-stream/apdex-stream/internal/redact"
)

const (
	secretsFile = "secrets.env"
	logsFolder  = "logs"
)

func installService(c *cli.Context) error {
	name := c.String("name")
	account := cmp.Or(c.String("account"), `NT SERVICE\`+name)
	binary, errBinary := os.Executable()
	dir, errDir := filepath.Abs(c.String("dir"))
	if err := errors.Join(errBinary, errDir); err != nil {
		return err
	}
	manager, err := connectServices()
	if err != nil {
		return err
	}
	defer func() { _ = manager.Disconnect() }()
	service, err := manager.CreateService(name, binary, mgr.Config{
		DisplayName: name, Description: "Streams 1C time measurements into ClickHouse for live APDEX.",
		StartType: mgr.StartAutomatic, DelayedAutoStart: true,
		ServiceStartName: account, Password: os.Getenv("APDEX_SERVICE_PASSWORD"),
	}, "service", "run", "--name", name, "--dir", dir)
	if err != nil {
		return fmt.Errorf("creating the service %s: %w", name, err)
	}
	defer func() { _ = service.Close() }()

	// A virtual account exists only once its service does, so the folder comes second.
	err = errors.Join(prepareFolder(dir, account),
		service.SetRecoveryActions([]mgr.RecoveryAction{{Type: mgr.ServiceRestart, Delay: 10 * time.Second}}, 3600),
		service.SetRecoveryActionsOnNonCrashFailures(true))
	if err != nil {
		return errors.Join(err, service.Delete())
	}
	_, err = fmt.Fprintf(c.App.Writer, "Installed %s, to run as %s.\nPut the connection strings in %s, then run: sc.exe start %[1]s\n",
		name, account, filepath.Join(dir, secretsFile))
	return err
}

// prepareFolder lets the account read the folder and write its log, and hides the secrets from all
// others but administrators.
func prepareFolder(dir, account string) error {
	logs, secrets := filepath.Join(dir, logsFolder), filepath.Join(dir, secretsFile)
	if err := errors.Join(os.MkdirAll(logs, 0o750), os.MkdirAll(filepath.Join(dir, pipelinesFolder), 0o750)); err != nil {
		return err
	}
	file, err := os.OpenFile(secrets, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	// These accounts have other names on a Russian Windows.
	const administrators, system = "*S-1-5-32-544", "*S-1-5-18"
	for _, args := range [][]string{
		{dir, "/grant", account + ":(OI)(CI)RX"},
		{logs, "/grant", account + ":(OI)(CI)M"},
		{secrets, "/inheritance:r", "/grant:r", administrators + ":F", system + ":F", account + ":R"},
	} {
		if output, err := exec.Command("icacls", args...).CombinedOutput(); err != nil {
			return fmt.Errorf("giving %s access to %s: %w: %s", account, args[0], err, output)
		}
	}
	return nil
}

func uninstallService(c *cli.Context) error {
	manager, err := connectServices()
	if err != nil {
		return err
	}
	defer func() { _ = manager.Disconnect() }()
	service, err := manager.OpenService(c.String("name"))
	if err != nil {
		return fmt.Errorf("opening the service %s: %w", c.String("name"), err)
	}
	defer func() { _ = service.Close() }()
	_, _ = service.Control(svc.Stop) // it may not be running
	return service.Delete()
}

func connectServices() (*mgr.Mgr, error) {
	manager, err := mgr.Connect()
	if err != nil {
		return nil, fmt.Errorf("%w: run this from a prompt started as administrator", err)
	}
	return manager, nil
}

func runService(c *cli.Context) error {
	if err := os.Chdir(c.String("dir")); err != nil {
		return err
	}
	return svc.Run(c.String("name"), windowsService{})
}

type windowsService struct{}

// Execute runs `streams` until Windows asks it to stop, and lets it drain.
func (windowsService) Execute(_ []string, requests <-chan svc.ChangeRequest, status chan<- svc.Status) (ownCode bool, code uint32) {
	log := &lumberjack.Logger{Filename: filepath.Join(logsFolder, "apdex-stream.log"), MaxSize: 10, MaxBackups: 10}
	defer func() { _ = log.Close() }()
	app := newApp()
	app.Writer, app.ErrWriter = log, log

	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	ended := make(chan error, 1)
	go func() { ended <- execute(ctx, app, "streams", "--env-file", secretsFile, pipelinesFolder) }()
	status <- svc.Status{State: svc.Running, Accepts: svc.AcceptStop | svc.AcceptShutdown}
	for {
		select {
		case request := <-requests:
			if request.Cmd == svc.Interrogate {
				status <- request.CurrentStatus
				continue
			}
			status <- svc.Status{State: svc.StopPending, WaitHint: uint32(time.Minute.Milliseconds())}
			stop()
		case err := <-ended:
			if err != nil {
				_, _ = fmt.Fprintln(log, redact.Text(err.Error()))
			}
			// An error code would have Windows restart a service that was asked to stop.
			if err != nil && ctx.Err() == nil {
				return true, 1
			}
			return false, 0
		}
	}
}
