package workerproto

// Growth returns how far a worker may grow beyond its size when new, under a memory limit. The worker has the kernel
// hold it to that, and the pool plans by it.
func Growth(memory int64) int64 { return 2*memory + 32<<20 }

// The names of the layers of confinement, as a worker's Hello has them.
const (
	LayerMemoryCap       = "memory cap"
	LayerNoCoreDumps     = "no core dumps"
	LayerNoPrivileges    = "no privileges"
	LayerLandlockFiles   = "landlock files"
	LayerLandlockNetwork = "landlock network"
	LayerSeccomp         = "seccomp"
)

// Layers are all the layers, in the order in which a worker applies them.
var Layers = []string{LayerMemoryCap, LayerNoCoreDumps, LayerNoPrivileges, LayerLandlockFiles, LayerLandlockNetwork, LayerSeccomp}
