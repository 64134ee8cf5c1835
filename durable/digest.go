package durable

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/jsonx"
)

// Digests are stored, so how they are made never changes.

// callDigest is the same for two calls of one tool whose arguments are equal as JSON values, and for two fetches with
// the same method, URL, headers and body.
func callDigest(call *journal.Call) string {
	hash := sha256.New()
	if call.IsFetch {
		fmt.Fprintf(hash, "fetch %s %x", jsonx.Digest([]byte(call.Head)), sha256.Sum256(call.Args))
	} else {
		fmt.Fprintf(hash, "call %q %q %s", call.Provider, call.ToolName(), jsonx.Digest(call.Args))
	}
	return hex.EncodeToString(hash.Sum(nil))
}
