package pool

import (
	"slices"
	"time"

	"github.com/codemode/codemode/internal/size"
	"github.com/codemode/codemode/internal/workerproto"
)

// sampleEvery is how often a watched worker's memory is read. It can pass its bound by what it touches in that time.
const sampleEvery = 10 * time.Millisecond

// watchedNote goes with the memory cap in a [Description].
const watchedNote = workerproto.CapIgnored + ", so the pool reads the worker's memory every 10 ms, and kills it past the cap"

// watchMemoryIfUncapped takes the kernel's place where that ignores the memory cap. The layer then counts as in force,
// provided that the worker's memory can be read. It is called once, when the worker has said hello.
func (w *worker) watchMemoryIfUncapped() {
	ignored := slices.Index(w.hello.Missing, workerproto.MissingLayer{Layer: workerproto.LayerMemoryCap, Reason: workerproto.CapIgnored})
	if ignored < 0 {
		return
	}
	baseline, _ := w.process.Memory()
	if baseline == 0 {
		return
	}
	w.hello.Missing = slices.Delete(w.hello.Missing, ignored, ignored+1)
	w.isWatched = true
	w.set.goroutines.Go(func() { w.watchMemory(baseline) })
}

// watchMemory returns when the worker has ended.
func (w *worker) watchMemory(baseline int64) {
	const idleTicks = 25 // reading is dear under gVisor, and a worker that has no run has no reason to grow
	ticker := time.NewTicker(sampleEvery)
	defer ticker.Stop()
	for tick := 0; !w.isKilled(); tick++ {
		<-ticker.C
		memory := w.maxMemory
		if r := w.currentRun(); r != nil {
			memory = r.limits.Memory
		} else if tick%idleTicks != 0 {
			continue
		}
		resident, _ := w.process.Memory()
		if allowed := workerproto.Growth(memory); resident-baseline > allowed {
			w.kill(ExitOutOfMemory, "it grew by more than "+size.Format(allowed))
		}
	}
}
