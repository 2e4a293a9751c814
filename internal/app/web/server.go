// Package web is the process's one HTTP server: its port, its password and its probes.
package web

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"syscall"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/app/config"
)

const rebindInterval = time.Second

// Start serves handler until ctx ends.
//
// A port that is taken is no reason to hold the data back: it is reported, and taken once it is
// free. That is also how a standby on the same machine inherits the page and the metrics.
func Start(ctx context.Context, settings config.HTTP, handler http.Handler, log *slog.Logger) error {
	if err := settings.Check(); err != nil {
		return err
	}
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	if settings.CertFile != "" {
		certificate, err := tls.LoadX509KeyPair(settings.CertFile, settings.KeyFile)
		if err != nil {
			return fmt.Errorf("http.cert_file and http.key_file: %w", err)
		}
		server.TLSConfig = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })

	listener, err := net.Listen("tcp", settings.Address)
	switch {
	case err == nil:
		serve(server, listener, log)
	case isTaken(err):
		log.Error(fmt.Sprintf("The address %s is already in use, perhaps by another apdex-stream: this process has no page, "+
			"metrics or probes until it is free. Give it its own with http.address or APDEX_HTTP_ADDRESS", settings.Address))
		go serveWhenFree(ctx, server, settings.Address, log)
	default:
		return fmt.Errorf("http.address: %w", err)
	}
	return nil
}

func isTaken(err error) bool {
	const onWindows = syscall.Errno(10048)
	return errors.Is(err, syscall.EADDRINUSE) || errors.Is(err, onWindows)
}

func serveWhenFree(ctx context.Context, server *http.Server, address string, log *slog.Logger) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(rebindInterval):
		}
		if listener, err := net.Listen("tcp", address); err == nil {
			serve(server, listener, log)
			return
		}
	}
}

func serve(server *http.Server, listener net.Listener, log *slog.Logger) {
	scheme := "http"
	if server.TLSConfig != nil {
		scheme, listener = "https", tls.NewListener(listener, server.TLSConfig)
	}
	log.Info(fmt.Sprintf("Listening on %s://%s", scheme, listener.Addr()))
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error(fmt.Sprintf("The HTTP server has stopped: %v", err))
		}
	}()
}
