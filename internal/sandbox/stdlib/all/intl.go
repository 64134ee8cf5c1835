package all

import _ "github.com/codemode/codemode/internal/sandbox/stdlib/intl" // the data behind Intl on QuickJS
