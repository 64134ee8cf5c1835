package cli

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"sync/atomic"
	"time"
)

func (f *serveFlags) logger(out *logBuffer) (*slog.Logger, error) {
	level := slog.LevelInfo
	if f.stdio { // what started it seldom wants a line for each run
		level = slog.LevelWarn
	}
	if f.logLevel != "" && level.UnmarshalText([]byte(f.logLevel)) != nil {
		return nil, fmt.Errorf("the log level is debug, info, warn or error, not %q", f.logLevel)
	}
	switch options := (&slog.HandlerOptions{Level: level}); f.logFormat {
	case "json":
		out.logger = slog.New(slog.NewJSONHandler(out, options))
	case "text":
		out.logger = slog.New(slog.NewTextHandler(out, options))
	default:
		return nil, fmt.Errorf("the log format is json or text, not %q", f.logFormat)
	}
	return out.logger, nil
}

// A logBuffer takes records without ever blocking, so that a pipe that nobody reads holds up no run.
type logBuffer struct {
	logger  *slog.Logger // the one that writes here
	records chan []byte  // nil is the last
	dropped atomic.Int64
	flushed chan struct{}
}

func newLogBuffer(out io.Writer) *logBuffer {
	b := &logBuffer{records: make(chan []byte, 4096), flushed: make(chan struct{})}
	b.logger = slog.New(slog.NewTextHandler(b, nil))
	go func() {
		defer close(b.flushed)
		for record := <-b.records; record != nil; record = <-b.records {
			_, _ = out.Write(record) // there is nowhere else to say it
			if len(b.records) == 0 && b.dropped.Load() > 0 {
				b.logger.Warn("records were dropped, because standard error was not read", "count", b.dropped.Swap(0))
			}
		}
	}()
	return b
}

func (b *logBuffer) Write(record []byte) (int, error) {
	select {
	case b.records <- bytes.Clone(record):
	default:
		b.dropped.Add(1)
	}
	return len(record), nil
}

// flush gives the records that wait a second to be written, and ends the buffer.
func (b *logBuffer) flush() {
	go func() { b.records <- nil }()
	select {
	case <-b.flushed:
	case <-time.After(time.Second):
	}
}
