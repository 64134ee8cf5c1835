//go:build !linux

package confine

func apply(_ Options, missing Missing) {
	for _, layer := range Names[1:] {
		missing[layer] = "only on Linux"
	}
}
