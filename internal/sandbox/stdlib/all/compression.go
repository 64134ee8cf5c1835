package all

import _ "github.com/codemode/codemode/internal/sandbox/stdlib/compression" // CompressionStream and DecompressionStream
