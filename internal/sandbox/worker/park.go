package worker

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"time"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/sandbox/stdlib"
	"github.com/codemode/codemode/internal/workerproto"
)

// errLeft ends a run's stay in this worker. The pool has what it needs to go on with it in another.
var errLeft = errors.New("the run has left this worker")

// hostState is what a guest's image travels with: all of its state on this side that its Run message does not give.
type hostState struct {
	Carried   carried
	Recording bool
	Counters  stdlib.Counters
	Random    []byte
}

// park answers the pool's wish for this worker. timer is the time until the guest must be woken, or forever. It returns
// errLeft, or nil once a guest that had to stay is woken.
func (r *run) park(body []byte, timer time.Duration) error {
	var asked workerproto.Park
	if err := workerproto.Decode(body, &asked); err != nil {
		return err
	}
	r.sendTrace()
	r.woken = true
	parked := workerproto.Parked{Timer: timerField(timer), Busy: r.busy}
	state, image := r.save()
	switch {
	case image != nil:
		parked.How = workerproto.ParkedAsImage
	case r.busy < asked.DropWithin && !r.Answered && !r.Done: // it may have answered since it was asked
		parked.How = workerproto.ParkedToReplay
	default:
		parked.Resident = r.shrink()
	}
	r.out.Add(workerproto.TypeParked, 0, workerproto.Encode(&parked), state, image)
	clear(image)
	if parked.How != workerproto.ParkedInPlace {
		r.wasLeft = true
		return errLeft
	}
	if err := r.out.Flush(); err != nil {
		return err
	}
	for {
		frame, _, err := r.in.next(forever, nil)
		switch {
		case err != nil || frame.Type == workerproto.TypeWake:
			return err
		case frame.ID == r.ID && (frame.Type == workerproto.TypeStop || frame.Type == workerproto.TypeRelease):
			return engine.ErrInterrupted
		}
	}
}

// shrink returns the bytes that a guest which stays in this process holds, since the others must do without them. It collects
// garbage only after much growth, so a large guest that waits often does not pay for that at each wait.
func (r *run) shrink() int64 {
	const worthCollecting = 16 << 20
	resident, _ := r.cap.Residue()
	collector, canCollect := r.isolate.(engine.Collector)
	if canCollect && resident > r.collectedTo+max(r.collectedTo/2, worthCollecting) {
		collector.Collect()
		resident, _ = r.cap.Residue()
		r.collectedTo = resident
	}
	return resident
}

// timerField returns a wait as the protocol has it, where zero means that there is no timer.
func timerField(timer time.Duration) time.Duration {
	if timer == forever {
		return 0
	}
	return max(timer, 1)
}

// save returns the guest's host state behind its length and its checksum, and its image. Both are nil if the guest cannot move.
func (r *run) save() (state, image []byte) {
	mover, ok := r.engine.(engine.Mover)
	if !ok || mover.CannotMove() != nil || r.helpers.HoldsState() {
		return nil, nil
	}
	// An image is a copy, made and read under the kernel's cap, where it must not take the guest's own room.
	if mover.Size() > min(r.Memory/16, workerproto.MaxImage/2) {
		return nil, nil
	}
	packed := hostState{Carried: r.carried, Recording: r.recording.on, Counters: r.helpers.Counters}
	packed.Carried.Elapsed = time.Since(r.origin)
	if r.random != nil {
		packed.Random, _ = r.random.MarshalBinary() // it never fails
	}
	text, _ := json.Marshal(packed) // numbers and strings cannot fail
	state = binary.LittleEndian.AppendUint32(nil, uint32(len(text)))
	state = binary.LittleEndian.AppendUint32(state, crc32.ChecksumIEEE(text))
	state = append(state, text...)
	image, err := mover.Save()
	if err != nil || len(state)+len(image) > workerproto.MaxImage {
		return nil, nil
	}
	return state, image
}

// restore replaces the worker's fresh isolate by a guest that was parked as an image. An error ends this worker, and
// with it that run alone.
func (r *run) restore(saved []byte) error {
	mover, ok := r.engine.(engine.Mover)
	const head = 8
	if !ok || len(saved) < head || int(binary.LittleEndian.Uint32(saved)) > len(saved)-head {
		return engine.ErrImage
	}
	end := head + binary.LittleEndian.Uint32(saved)
	if crc32.ChecksumIEEE(saved[head:end]) != binary.LittleEndian.Uint32(saved[4:]) {
		return engine.ErrImage
	}
	var packed hostState
	if err := json.Unmarshal(saved[head:end], &packed); err != nil {
		return fmt.Errorf("%w: %w", engine.ErrImage, err)
	}
	r.carried, r.helpers.Counters = packed.Carried, packed.Counters
	r.origin = time.Now().Add(-max(r.Clock, r.Elapsed))
	if packed.Random != nil {
		r.random = &rand.ChaCha8{}
		r.helpers.Random = r.random
		if err := r.random.UnmarshalBinary(packed.Random); err != nil {
			return fmt.Errorf("%w: %w", engine.ErrImage, err)
		}
	}
	if err := r.startRecording(); err != nil {
		return err
	}
	r.recording.on = packed.Recording
	for clock, taken := range r.ReadingsBorrowed {
		skipReadings(&r.recording.borrowed.Readings[clock], taken)
	}
	r.isolate.Dispose()
	isolate, err := mover.Restore(saved[end:], r.Memory, r.worker)
	if err != nil {
		return err
	}
	clear(saved)
	r.isolate, r.memory = isolate, r.Memory
	return nil
}

func skipReadings(list *[]workerproto.Readings, count int64) {
	for len(*list) > 0 && (*list)[0].Count <= count {
		count -= (*list)[0].Count
		*list = (*list)[1:]
	}
	if len(*list) > 0 {
		(*list)[0].Count -= count
	}
}
