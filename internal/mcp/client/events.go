package mcpclient

import (
	"bufio"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/codemode/codemode/internal/mcp/framing"
)

// An eventReader reads streams of server-sent events, and remembers what it takes to resume one.
type eventReader struct {
	lastID string
	retry  time.Duration // how long the server wants us to wait before that; zero if it has not said
}

// read passes each event that has data to handle, until the stream ends. It closes the stream.
func (r *eventReader) read(stream io.ReadCloser, limit int64, handle func(name string, data *framing.Message)) {
	const longestRetry = time.Minute
	defer stream.Close()
	// The filter takes the data, and passes on the other fields, one line to a read, so each is seen before its data.
	name := ""
	fields := bufio.NewScanner(framing.Events(stream, limit, func(data *framing.Message) []byte {
		handle(name, data)
		return nil
	}))
	for fields.Scan() {
		field, value, _ := strings.Cut(fields.Text(), ":")
		value = strings.TrimPrefix(value, " ")
		switch {
		case fields.Text() == "":
			name = ""
		case field == "event":
			name = value
		case field == "id":
			r.lastID = value
		case field == "retry":
			milliseconds, _ := strconv.ParseUint(value, 10, 32) // zero if it is no number
			r.retry = min(time.Duration(milliseconds)*time.Millisecond, longestRetry)
		}
	}
}

// readMessages hands a stream's messages to the connection.
func (r *eventReader) readMessages(stream io.ReadCloser, c *connection, origin *exchange) {
	r.read(stream, c.server.options.MaxMessage, func(name string, data *framing.Message) {
		if isMessageEvent(name) {
			c.receive(data, origin)
		}
	})
}

func isMessageEvent(name string) bool { return name == "" || name == "message" }
