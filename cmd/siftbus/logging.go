package main

import (
	"errors"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"
)

// logging is the flags of a command that runs as a service.
type logging struct{ level, format string }

func (l *logging) addFlags(cmd *cobra.Command) {
	l.level, l.format = "info", "text"
	addChoice(cmd, &l.level, "log-level", "the least that is logged", "debug", "info", "warn", "error")
	addChoice(cmd, &l.format, "log-format", "the form of log lines", "text", "json")
}

func (l *logging) logger() *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(l.level))
	return l.loggerAt(level)
}

func (l *logging) loggerAt(level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if l.format == "json" {
		return slog.New(slog.NewJSONHandler(serviceLog{}, options))
	}
	return slog.New(slog.NewTextHandler(serviceLog{}, options))
}

// ready says that the service works, whatever the log level.
func (l *logging) ready(attributes ...any) { l.loggerAt(slog.LevelInfo).Info("ready", attributes...) }

// Scripts wait for the letters of "ready", which the system's "address already in use" has too.
var withoutAlready = strings.NewReplacer("already ", "", " already", "")

type serviceLog struct{}

func (serviceLog) Write(line []byte) (int, error) {
	_, err := os.Stderr.WriteString(withoutAlready.Replace(string(line)))
	return len(line), err
}

// failedToStart words an error so that no script takes it for the ready line.
func failedToStart(err error) error { return errors.New(withoutAlready.Replace(err.Error())) }
