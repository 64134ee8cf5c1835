package worker

import (
	"math"
	"math/bits"
	"time"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/workerproto"
)

// A guest that may move to V8 tells the pool how much it computes. The pool decides.
const (
	// firstReport is about what a new isolate costs on V8.
	firstReport = 1500 * time.Microsecond

	// A turn is slower on V8, so this much of each does not count.
	turnAllowance = 100 * time.Microsecond

	// V8 would load again each standard that the guest has touched, so this much does not count for each.
	standardAllowance = 600 * time.Microsecond

	// mostPerTick keeps a guest that only waits for a core from looking busy.
	mostPerTick = 600 * time.Microsecond

	// bytesPerTick counts the data that a guest sends as ticks, since builtins such as JSON.stringify make none.
	bytesPerTick = 8 << 10
)

// effort is what a guest has computed in this worker.
type effort struct {
	steps     int
	earlier   time.Duration // the work of the turns before this one
	turnBegan time.Time
	ticks     int // in this turn
	reported  time.Duration
}

// work is bounded for each turn, since any of a long chain of short ones may have waited for a core.
func (e *effort) work() time.Duration {
	return e.earlier + min(time.Since(e.turnBegan), time.Duration(e.ticks+1)*mostPerTick)
}

func (e *effort) endTurn() { e.earlier, e.ticks = e.work()-turnAllowance, 0 }

// Tick implements [engine.Ticker].
func (w *worker) Tick() {
	if w.run != nil {
		w.run.step(1)
	}
}

// step notes that the guest has ticked, or asks for a service.
func (r *run) step(ticks int) {
	if !r.MayMove || r.Done {
		return
	}
	r.steps, r.ticks = r.steps+1, r.ticks+ticks
	if r.steps == r.MoveAtStep {
		r.tellBusy(workerproto.MustMove)
	}
	if ticks == 0 {
		return
	}
	work := r.work() - time.Duration(bits.OnesCount64(r.recentModules[0]))*standardAllowance
	if work >= max(firstReport, r.reported+r.reported/8) {
		r.reported = work
		r.tellBusy(uint32(min(work.Microseconds(), math.MaxInt32)))
	}
}

// needsV8 is told that the guest is about to throw for want of that engine.
func (r *run) needsV8([]engine.Value) (engine.Value, error) {
	r.tellBusy(workerproto.MustMove)
	return nothing, nil
}

func (r *run) tellBusy(work uint32) {
	if r.MayMove {
		_ = r.out.Send(workerproto.TypeBusy, work) // the next flush reports the error
	}
}
