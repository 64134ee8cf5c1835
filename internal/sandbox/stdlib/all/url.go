package all

import _ "github.com/codemode/codemode/internal/sandbox/stdlib/url" // registers its helpers
