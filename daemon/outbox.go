package daemon

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/daemonproto"
)

// An outbox holds a connection's messages until they are written, in order. Posting never blocks, so that a run never
// keeps its worker for a reader's sake. The backlog bounds what waits here.
type outbox struct {
	backlog *backlog
	account *account
	wake    chan struct{}

	mu       sync.Mutex // taken after the connection's lock, and before the backlog's
	messages []*message
}

// A message waits in an outbox.
type message struct {
	data   []byte
	onSent func()      // may be nil
	last   *closeFrame // if not nil, there is no data, and the connection ends here
	taken  bool        // it is too late to add to it
}

const (
	// messageOverhead is what one costs besides its data, so that many small ones count too.
	messageOverhead = 128

	// logBatch is the size past which no more logs join a notification.
	logBatch = 32 << 10
)

func (o *outbox) post(m *message) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.postLocked(m)
}

func (o *outbox) postLocked(m *message) {
	o.backlog.charge(o.account, len(m.data)+messageOverhead)
	o.messages = append(o.messages, m)
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

// postLog adds a log to the run's notification that still waits, or else posts another.
func (o *outbox) postLog(r *run, log codemode.Log) {
	ending := []byte("]}}") // closes the list of logs, the params and the notification
	text := daemonproto.Marshal(log)
	o.mu.Lock()
	defer o.mu.Unlock()
	if m := r.logs; m != nil && !m.taken && len(m.data) < logBatch {
		o.backlog.charge(o.account, len(text)+1)
		m.data = append(bytes.TrimSuffix(m.data, ending), ',')
		m.data = append(m.data, text...)
		m.data = append(m.data, ending...)
		return
	}
	empty := daemonproto.Notification(daemonproto.MethodLog, daemonproto.Log{Run: r.id, Logs: []codemode.Log{}})
	r.logs = &message{data: slices.Concat(bytes.TrimSuffix(empty, ending), text, ending)}
	o.postLocked(r.logs)
}

// take returns the oldest message, or nil.
func (o *outbox) take() *message {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.messages) == 0 {
		return nil
	}
	m := o.messages[0]
	m.taken = true
	o.messages[0] = nil // so that the queue does not keep it alive
	o.messages = o.messages[1:]
	return m
}

// deliver writes messages until the last, or until ctx ends. It drops a caller that reads nothing for timeout.
func (o *outbox) deliver(ctx context.Context, to transport, timeout time.Duration) error {
	watchdog := time.AfterFunc(timeout, func() { o.account.drop(errSlowReader) })
	defer watchdog.Stop()
	moved := func() {
		watchdog.Reset(timeout)
		o.backlog.moved(o.account)
	}
	for {
		m := o.take()
		if m == nil {
			watchdog.Stop()
			select {
			case <-o.wake:
				watchdog.Reset(timeout)
				continue
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		if m.last != nil {
			watchdog.Stop()
			to.close(*m.last)
			return nil
		}
		if err := to.write(m.data, moved); err != nil {
			return err
		}
		o.backlog.refund(o.account, len(m.data)+messageOverhead)
		if m.onSent != nil {
			m.onSent()
		}
	}
}
