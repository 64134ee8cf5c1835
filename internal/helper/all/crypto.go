package all

import _ "github.com/codemode/codemode/internal/helper/crypto" // crypto and node:crypto
