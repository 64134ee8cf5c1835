package daemon

import (
	"context"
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

	mu      sync.Mutex
	letters []*letter
}

// A letter is one message, or the end of the connection.
type letter struct {
	data   []byte
	onSent func()
	last   *farewell
	taken  bool // it is too late to add to it
}

const (
	letterOverhead = 128
	logBatch       = 32 << 10
)

func (o *outbox) post(l *letter) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.postLocked(l)
}

func (o *outbox) postLocked(l *letter) {
	o.backlog.charge(o.account, len(l.data)+letterOverhead)
	o.letters = append(o.letters, l)
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

// postLog adds a log to the run's notification that still waits, or else posts another.
func (o *outbox) postLog(r *run, log codemode.Log) {
	const ending = "]}}"
	text := daemonproto.Marshal(log)
	o.mu.Lock()
	defer o.mu.Unlock()
	if l := r.logs; l != nil && !l.taken && len(l.data) < logBatch {
		o.backlog.charge(o.account, len(text)+1)
		l.data = append(append(append(l.data[:len(l.data)-len(ending)], ','), text...), ending...)
		return
	}
	empty := daemonproto.Notification(daemonproto.MethodLog, daemonproto.Log{Run: r.id, Logs: []codemode.Log{}})
	r.logs = &letter{data: append(append(empty[:len(empty)-len(ending)], text...), ending...)}
	o.postLocked(r.logs)
}

func (o *outbox) take() *letter {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.letters) == 0 {
		return nil
	}
	l := o.letters[0]
	o.letters[0], o.letters, l.taken = nil, o.letters[1:], true
	return l
}

// deliver writes letters until the last, or until ctx ends. It drops a caller that reads nothing for patience.
func (o *outbox) deliver(ctx context.Context, to transport, patience time.Duration) error {
	watchdog := time.AfterFunc(patience, func() { o.account.drop(errSlowReader) })
	defer watchdog.Stop()
	moved := func() {
		watchdog.Reset(patience)
		o.backlog.moved(o.account)
	}
	for {
		l := o.take()
		if l == nil {
			watchdog.Stop()
			select {
			case <-o.wake:
				watchdog.Reset(patience)
				continue
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		if l.last != nil {
			watchdog.Stop()
			to.close(*l.last)
			return nil
		}
		if err := to.write(l.data, moved); err != nil {
			return err
		}
		o.backlog.refund(o.account, len(l.data)+letterOverhead)
		if l.onSent != nil {
			l.onSent()
		}
	}
}
