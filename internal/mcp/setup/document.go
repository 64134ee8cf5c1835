package setup

import (
	"github.com/tailscale/hujson"

	"github.com/codemode/codemode/internal/jsonx"
	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
)

// A document is a client's file, which is edited so that all else in it stays as it was written. An entry is named by
// the keys that lead to its list, and its own.
type document interface {
	has(list []string, name string) bool
	canRemove(list []string, name string) bool

	// remove leaves the entry's comments where they are.
	remove(list []string, name string)

	// add returns the text that it has added.
	add(list []string, name string, entry *jsonx.Object) string

	// copyOf returns an entry for the gateway's file.
	copyOf(finding mcpconfig.Finding) (hujson.ObjectMember, error)

	// restore copies an entry from an earlier state of the same file.
	restore(from document, list []string, name string)

	String() string
}

func parseDocument(path, text string) (document, error) {
	if mcpconfig.IsTOML(path, text) {
		return parseTOML(path, text)
	}
	return parseJSON(path, text)
}
