package durable

import (
	"context"
	"sync"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/runstore"
)

// isolateTimeout is how long an idle session keeps its isolate, unless the pool needs the room sooner.
const isolateTimeout = 30 * time.Minute

// maxSessionUsers is how many callers may wait for one session.
const maxSessionUsers = 1024

// A localSession is what this process has of a session: its queue of callers, and its isolate. The isolate is a cache
// of the session's journals.
type localSession struct {
	key  runstore.Key
	lock chan struct{} // holds a token while a caller has the session

	// These belong to that caller, or to the lock of sessions while there is no user. The isolate has the state of the
	// session's record with that seq after so many runs.
	isolate string
	seq     int64
	runs    int

	// The lock of sessions guards these.
	users int
	idle  *time.Timer
}

// sessions are those that are in use in this process, or have an isolate here.
type sessions struct {
	pool  codemode.Executor
	mu    sync.Mutex
	byKey map[runstore.Key]*localSession
}

// use returns a session, and keeps it until leave. It returns nil if too many wait for it.
func (s *sessions) use(key runstore.Key) *localSession {
	s.mu.Lock()
	defer s.mu.Unlock()
	local := s.byKey[key]
	if local == nil {
		if s.byKey == nil {
			s.byKey = map[runstore.Key]*localSession{}
		}
		local = &localSession{key: key, lock: make(chan struct{}, 1)}
		s.byKey[key] = local
	}
	if local.users > maxSessionUsers {
		return nil
	}
	if local.idle != nil {
		local.idle.Stop()
	}
	local.users++
	return local
}

func (s *sessions) leave(local *localSession) {
	s.mu.Lock()
	defer s.mu.Unlock()
	local.users--
	switch {
	case local.users > 0:
	case local.isolate == "":
		delete(s.byKey, local.key)
	default:
		local.idle = time.AfterFunc(isolateTimeout, func() { s.release(s.forgetIdle(local)) })
	}
}

// forgetIdle forgets a session unless it is in use again, and returns the isolate to release.
func (s *sessions) forgetIdle(local *localSession) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if local.users > 0 || s.byKey[local.key] != local {
		return ""
	}
	delete(s.byKey, local.key)
	return local.isolate
}

func (s *sessions) release(isolate string) {
	if isolate != "" {
		_ = s.pool.Release(context.Background(), isolate) // the pool may have freed it already
	}
}

// forgetAll releases the isolates that no run has.
func (s *sessions) forgetAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, local := range s.byKey {
		if local.idle != nil {
			local.idle.Stop()
		}
		if local.users == 0 {
			s.release(local.isolate)
		}
	}
	clear(s.byKey)
}
