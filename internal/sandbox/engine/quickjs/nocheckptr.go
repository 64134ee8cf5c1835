//go:build !race && !asan && !msan

package quickjs

const checksPointers = false
