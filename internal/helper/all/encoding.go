package all

import _ "github.com/codemode/codemode/internal/helper/encoding" // registers its helpers
