package pool

import (
	"context"
	"sync"

	"github.com/codemode/codemode/internal/capacity"
)

// A replyRoom is one call's room in the memory budget. A large HTTP body is read only once there is room for it, which
// is kept until the reply itself counts.
type replyRoom struct {
	share *capacity.Share

	mu       sync.Mutex
	asked    bool
	released bool
	reserved int
}

// acquire waits only the first time. A tool may read several bodies, and one that waited while it held room could wait
// for itself.
func (r *replyRoom) acquire(ctx context.Context, bytes int) error {
	r.mu.Lock()
	again := r.asked || r.released
	r.asked = true
	r.mu.Unlock()
	if again {
		return nil
	}
	err := r.share.Acquire(ctx, bytes)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.released { // the tool has returned, and left this read behind
		r.share.Release(bytes)
	} else {
		r.reserved = bytes
	}
	return nil
}

func (r *replyRoom) release() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.released = true
	if r.reserved > 0 {
		r.share.Release(r.reserved)
	}
}
