package confine

import "github.com/codemode/codemode/internal/workerproto"

// Missing says, for each layer that is not in force, why not. A layer counts as in force only if the process has
// seen it hold.
type Missing map[string]string

func (m Missing) note(layer string, err error) {
	if err != nil {
		m[layer] = err.Error()
	}
}

// Options say what a worker needs.
type Options struct {
	// Off leaves out every layer but the memory cap.
	Off bool

	// Compiles allows executable memory.
	Compiles bool
}

// Apply confines every thread of this process, for good. From then on it can use the descriptors that it has, memory,
// threads and clocks, and nothing else.
func Apply(options Options) Missing {
	missing := Missing{}
	missing.note(workerproto.LayerMemoryCap, probeCap())
	if !options.Off {
		apply(options, missing)
		return missing
	}
	for _, layer := range workerproto.Layers[1:] {
		missing[layer] = "turned off"
	}
	return missing
}
