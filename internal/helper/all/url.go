package all

import _ "github.com/codemode/codemode/internal/helper/url" // registers its helpers
