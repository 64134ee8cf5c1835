package all

import _ "github.com/codemode/codemode/internal/sandbox/stdlib/crypto" // crypto and node:crypto
