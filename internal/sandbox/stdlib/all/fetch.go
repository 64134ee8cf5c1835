package all

import _ "github.com/codemode/codemode/internal/sandbox/stdlib/fetch" // registers its helpers
