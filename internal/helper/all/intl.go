package all

import _ "github.com/codemode/codemode/internal/helper/intl" // the data behind Intl on QuickJS
