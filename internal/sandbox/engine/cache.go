package engine

// The bounds of an engine's cache of compiled modules: see evaluateCached in guest/js/native.d.ts. The V8 shim has the
// same numbers.
const (
	CachedBytes   = 16 << 20
	CachedScripts = 512
)
