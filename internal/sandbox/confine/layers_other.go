//go:build !linux

package confine

import "github.com/codemode/codemode/internal/workerproto"

func apply(_ Options, missing Missing) {
	for _, layer := range workerproto.Layers[1:] {
		missing[layer] = "only on Linux"
	}
}
