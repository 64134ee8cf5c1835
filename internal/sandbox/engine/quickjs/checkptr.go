//go:build race || asan || msan

package quickjs

// checksPointers says that the runtime would refuse translated C an address in Go's heap. The tests of a program that
// uses the library may well be built so, and their executable is the worker.
const checksPointers = true
