//go:build wine && linux

// Package wine runs the Windows build under Wine. `task test:windows` runs it.
package wine

import (
	"archive/zip"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/tests/chtest"
	"github.com/apdex-stream/apdex-stream/tests/harness"
	"github.com/apdex-stream/apdex-stream/tests/workload"
)

func TestMain(m *testing.M) { chtest.Main(m) }

const (
	wine       = "/usr/lib/wine/wine64"
	wineserver = "/usr/lib/wine/wineserver64"
	program    = `C:\apdex\apdex-stream.exe`
	home       = `C:\Замеры 1С`
)

// machine is a new Wine prefix that has the program.
type machine struct {
	t      *testing.T
	prefix string
	env    harness.Env
}

// path returns where a path of drive C is on this machine.
func (m machine) path(windows string) string {
	return filepath.Join(m.prefix, "drive_c", strings.ReplaceAll(strings.TrimPrefix(windows, `C:\`), `\`, "/"))
}

func (m machine) write(windows, content string) {
	harness.WriteFile(m.t, "/", m.path(windows), content)
}

func (m machine) run(args ...string) string {
	m.t.Helper()
	return m.env.Output(m.t, args...)
}

func command(t *testing.T, env []string, name string, args ...string) {
	t.Helper()
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = harness.Root(), append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s\n%s", cmd, out)
}

func newMachine(t *testing.T) machine {
	require.FileExists(t, wine, "on Debian: apt-get install wine64")
	m := machine{t: t, prefix: t.TempDir()}
	m.env = harness.Env{Binary: wine, Vars: map[string]string{
		"WINEPREFIX": m.prefix, "WINESERVER": wineserver, "WINEDEBUG": "-all,err+sc", "WINEDLLOVERRIDES": "mscoree,mshtml=", "LC_ALL": "C.UTF-8",
	}}
	server := harness.Env{Binary: wineserver, Vars: m.env.Vars}
	shutDown := func() {
		server.Run(t, "--kill")
		server.Run(t, "--wait")
	}
	t.Cleanup(shutDown)
	booting := m.env.Start(t, "wineboot", "--init")
	built := harness.Root("bin", "test", "apdex-stream.exe")
	command(t, []string{"GOOS=windows", "GOARCH=amd64", "CGO_ENABLED=0"}, "go", "build", "-ldflags=-s -w", "-o", built, "./cmd/apdex-stream")
	require.Zero(t, booting.Wait().Code)
	shutDown() // The first boot leaves a service manager that is of no use.
	require.NoError(t, os.MkdirAll(m.path(`C:\apdex`), 0o750))
	require.NoError(t, os.Symlink(built, m.path(program)))

	// Go takes its random numbers from a library that Wine 8 lacks. This one forwards to an older function.
	exports := harness.WriteFile(t, t.TempDir(), "exports.def", "LIBRARY bcryptprimitives\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
	command(t, nil, "ld", "-m", "i386pep", "--shared", "-e", "0", "-o", m.path(`C:\windows\system32\bcryptprimitives.dll`), exports)

	// Wine shuts its services down when its last program ends, so a shell stays open.
	shell := exec.CommandContext(t.Context(), wine, "cmd")
	shell.Env = os.Environ()
	for name, value := range m.env.Vars {
		shell.Env = append(shell.Env, name+"="+value)
	}
	_, err := shell.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, shell.Start())
	t.Cleanup(func() { _ = shell.Wait() })

	m.env.Dir = m.path(home)
	require.NoError(t, os.MkdirAll(m.env.Dir, 0o750))
	return m
}

func TestTheWindowsServiceFollowsAnExportFolderWithRussianNames(t *testing.T) {
	m, dsn, address := newMachine(t), chtest.DSN(t), harness.FreeAddress(t)
	db := chtest.Connect(t, dsn)
	w := workload.New(nil, workload.Options{Seed: 1, Operations: 4})
	w.History(600, time.Now().AddDate(0, 0, -2), time.Now())
	rows := w.Measurements()
	export := func(rows []workload.Measurement) string { return workload.Export("1.0.0.4", w.Operations(), rows) }

	// There is no embedded ClickHouse for Windows, and the program says what to do.
	m.write(`C:\Обмен\Выгрузка APDEX\2026-01-01 10-00-00-00001.xml`, export(rows[:300]))
	refused := m.env.Run(t, program, "load", `C:\Обмен`)
	require.Equal(t, 1, refused.Code)
	require.Contains(t, refused.Stderr, "CLICKHOUSE_DSN")
	m.write(home+`\secrets.env`, "\ufeffCLICKHOUSE_DSN="+dsn+"\r\nAPDEX_HTTP_ADDRESS="+address+"\r\n")

	packed, err := os.Create(m.path(home + `\Замеры за май.zip`))
	require.NoError(t, err)
	archive := zip.NewWriter(packed)
	entry, err := archive.Create("май/замеры.xml")
	require.NoError(t, err)
	_, err = entry.Write([]byte(export(rows[200:])))
	require.NoError(t, err)
	require.NoError(t, archive.Close())
	require.NoError(t, packed.Close())
	require.Contains(t, m.run(program, "load", "--domain", "once", `.\Замеры за май.zip`, `C:\Обмен\Выгрузка APDEX\*.xml`), "Stored 600 new")
	require.NoError(t, w.Compare(t.Context(), db, "once"))

	m.run(program, "init", "--domain", "orders", "--export", `C:\Обмен\Выгрузка APDEX\`)
	require.Contains(t, m.run(program, "doctor"), "Problems: 0.")
	// Wine 8 refuses the settings that `service install` asks for, so sc makes the service.
	m.run("sc", "create", "apdex", "DisplayName=", "apdex", "binPath=", fmt.Sprintf(`%s service run --name apdex --dir "%s"`, program, home))
	m.run("sc", "start", "apdex")
	log := func() string {
		text, _ := os.ReadFile(m.path(home + `\logs\apdex-stream.log`))
		return string(text)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(log())
		}
	})
	m.write(`C:\Обмен\Выгрузка APDEX\Новый файл.XML`, export(rows[300:]))
	m.write(`C:\Обмен\Выгрузка APDEX\Счёт.xml`, "<Счёт/>")
	harness.Eventually(t, func() error { return w.Compare(t.Context(), db, "orders") })
	harness.Eventually(t, func() error {
		if status := m.env.Run(t, program, "status").Stdout; !strings.Contains(status, `C:\Обмен\Выгрузка APDEX\Счёт.xml: it is not an export`) {
			return fmt.Errorf("status says: %s", status)
		}
		return nil
	})
	page, err := http.Get("http://" + address + "/ready")
	require.NoError(t, err)
	require.NoError(t, page.Body.Close())
	require.Equal(t, http.StatusOK, page.StatusCode)

	m.run("sc", "stop", "apdex")
	harness.Eventually(t, func() error {
		var state string
		err := db.QueryRow(t.Context(), "SELECT state FROM pipeline_health FINAL").Scan(&state)
		if err == nil && state != "stopped" {
			return fmt.Errorf("the pipeline is %s", state)
		}
		return err
	})
	require.Contains(t, log(), "Stopping: storing what is in flight")
}
