package embedded

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
)

// download fetches the build from the user's npm registry.
func download(ctx context.Context, b build, path string, out io.Writer) error {
	_, _ = fmt.Fprintf(out, "Fetching the embedded ClickHouse (%s@%s) into %s\n", b.name, Version, filepath.Dir(path))
	if b.integrity == "" {
		_, _ = fmt.Fprintf(out, "No digest is pinned for %s: the archive is checked against the registry's own.\n", platform)
	}
	registry := cmp.Or(os.Getenv("NPM_CONFIG_REGISTRY"), os.Getenv("npm_config_registry"))
	if registry == "" {
		configured, err := exec.CommandContext(ctx, "npm", "config", "get", "registry").Output()
		if err != nil {
			return errors.New("install npm, or set NPM_CONFIG_REGISTRY to the address of an npm registry")
		}
		registry = strings.TrimSpace(string(configured))
	}
	index, err := get(ctx, strings.TrimRight(registry, "/")+"/"+strings.Replace(b.name, "/", "%2f", 1))
	if err != nil {
		return err
	}
	defer func() { _ = index.Body.Close() }()
	var listing struct {
		Versions map[string]struct {
			Dist struct{ Tarball, Integrity string }
		}
	}
	if err := json.NewDecoder(index.Body).Decode(&listing); err != nil {
		return fmt.Errorf("read the registry's answer: %w", err)
	}
	dist := listing.Versions[Version].Dist
	if dist.Tarball == "" {
		return fmt.Errorf("the registry has no %s@%s", b.name, Version)
	}
	archive, err := get(ctx, dist.Tarball)
	if err != nil {
		return err
	}
	defer func() { _ = archive.Body.Close() }()
	return unpack(withProgress(archive.Body, archive.ContentLength, out), cmp.Or(b.integrity, dist.Integrity), path)
}

func get(ctx context.Context, address string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, fmt.Errorf("the npm registry's address: %w", errors.Unwrap(err))
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = 2 * time.Minute
	response, err := (&http.Client{Transport: transport}).Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		shown := url.URL{Scheme: request.URL.Scheme, Host: request.URL.Host, Path: request.URL.Path}
		return nil, fmt.Errorf("%s: %s", &shown, response.Status)
	}
	return response, nil
}

func withProgress(r io.Reader, size int64, out io.Writer) io.Reader {
	if size <= 0 {
		return r
	}
	return io.TeeReader(r, progressbar.NewOptions64(size,
		progressbar.OptionSetWriter(out),
		progressbar.OptionShowBytes(true),
		progressbar.OptionShowCount(),
		progressbar.OptionThrottle(time.Second),
		progressbar.OptionOnCompletion(func() { _, _ = fmt.Fprintln(out) }),
	))
}
