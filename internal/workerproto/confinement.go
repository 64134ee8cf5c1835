package workerproto

import (
	"fmt"
	"slices"
	"strings"
)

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

// CapIgnored is the reason that a worker gives if the kernel takes its memory cap but does not enforce it, as gVisor
// does. The pool then watches the worker's memory itself.
const CapIgnored = "the kernel does not enforce RLIMIT_DATA"

// RequiredLayers returns the layers without which a setting of confinement lets no program run. The setting is
// "available", "off", "required" for all, or "required:" and a list. In a name, a hyphen stands for a space.
func RequiredLayers(setting string) ([]string, error) {
	switch setting {
	case "available", "off":
		return nil, nil
	case "required":
		return Layers, nil
	}
	list, isList := strings.CutPrefix(setting, "required:")
	if !isList {
		return nil, fmt.Errorf("confinement is available, required or off, not %q. To require only some layers, name them: required:seccomp,memory-cap", setting)
	}
	var required []string
	for name := range strings.SplitSeq(list, ",") {
		layer := strings.ReplaceAll(strings.TrimSpace(name), "-", " ")
		if !slices.Contains(Layers, layer) {
			known := strings.ReplaceAll(strings.Join(Layers, ","), " ", "-")
			return nil, fmt.Errorf("confinement has no layer %q: the layers are %s", name, known)
		}
		required = append(required, layer)
	}
	return required, nil
}
