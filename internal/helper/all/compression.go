package all

import _ "github.com/codemode/codemode/internal/helper/compression" // CompressionStream and DecompressionStream
