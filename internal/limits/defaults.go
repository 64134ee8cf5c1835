package limits

import "time"

// The defaults of a pool's settings, which a daemon and the command's flags need too.
const (
	DefaultIdleTimeout   = time.Minute
	DefaultMaxDepth      = 4
	DefaultRetireAfter   = 10000
	DefaultRetireMemory  = 64 << 20
	DefaultQueueSize     = 1024
	DefaultQueueTimeout  = 30 * time.Second
	DefaultRetainTimeout = time.Minute
)
