package all

import _ "github.com/codemode/codemode/internal/sandbox/stdlib/encoding" // registers its helpers
