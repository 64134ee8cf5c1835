package all

import _ "github.com/codemode/codemode/internal/helper/fetch" // registers its helpers
