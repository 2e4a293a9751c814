package config

import (
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"

	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/apdex-stream/apdex-stream/internal/redact"
)

// Logger is the `logger` section. Its fields are named as in Benthos.
type Logger struct {
	Level        string            `yaml:"level"`
	Format       string            `yaml:"format"`
	AddTimestamp bool              `yaml:"add_timestamp"`
	StaticFields map[string]string `yaml:"static_fields,omitempty"`
	File         LogFile           `yaml:"file,omitempty"`
}

// LogFile sends the log to a file in place of standard error.
type LogFile struct {
	Path             string `yaml:"path"`
	Rotate           bool   `yaml:"rotate"`
	RotateMaxAgeDays int    `yaml:"rotate_max_age_days"`
}

func (l Logger) level() (slog.Level, error) {
	switch strings.ToLower(l.Level) {
	case "all", "trace", "debug":
		return slog.LevelDebug, nil
	case "info":
		return slog.LevelInfo, nil
	case "warn":
		return slog.LevelWarn, nil
	case "error":
		return slog.LevelError, nil
	case "fatal", "off", "none":
		return slog.LevelError + 1, nil
	}
	return 0, fmt.Errorf("%q is not a level: expected debug, info, warn, error or off", l.Level)
}

// Open returns a logger that hides passwords, and writes to the configured file or else to console.
func (l Logger) Open(console io.Writer) (*slog.Logger, error) {
	level, err := l.level()
	if err != nil {
		return nil, err
	}
	out := console
	if l.File.Path != "" {
		if out, err = l.File.open(); err != nil {
			return nil, fmt.Errorf("logger.file.path: %w", err)
		}
	}
	options := &slog.HandlerOptions{Level: level, ReplaceAttr: l.rewrite}
	log := slog.New(slog.NewTextHandler(out, options))
	if l.Format == "json" {
		log = slog.New(slog.NewJSONHandler(out, options))
	}
	for _, key := range slices.Sorted(maps.Keys(l.StaticFields)) {
		log = log.With(key, l.StaticFields[key])
	}
	return log, nil
}

func (f LogFile) open() (io.Writer, error) {
	if !f.Rotate {
		return os.OpenFile(f.Path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o640)
	}
	out := &lumberjack.Logger{Filename: f.Path, MaxSize: 10, MaxAge: f.RotateMaxAgeDays, Compress: true}
	_, err := out.Write(nil) // opens the file, so that a wrong path is reported now
	return out, err
}

// rewrite runs before the handler escapes a value, while a secret in it can still be recognised.
func (l Logger) rewrite(_ []string, a slog.Attr) slog.Attr {
	switch kind := a.Value.Kind(); {
	case a.Key == slog.TimeKey && !l.AddTimestamp, a.Key == "label" && a.Value.String() == "":
		return slog.Attr{}
	case a.Key == slog.LevelKey:
		return slog.String(a.Key, strings.ToLower(a.Value.String()))
	case kind == slog.KindString, kind == slog.KindAny:
		return slog.String(a.Key, redact.Text(strings.TrimSpace(a.Value.String())))
	}
	return a
}
