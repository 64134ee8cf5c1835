package toolkit

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/codemode/codemode"
)

// suffixLength is that of the hex digits which follow the @ in a session's unique name.
const suffixLength = 16

// uniqueSession returns the name under which a session that the model names is kept. Each conversation has its own "main". A
// name that is unique already is taken as it is, and so finds its session from any conversation of the same identity.
func (k *Toolkit) uniqueSession(ctx context.Context, name string) string {
	conversation := codemode.Conversation(ctx)
	if k.isStranger(ctx) {
		conversation = rand.Text()
	}
	if name == "" || conversation == "" || isUnique(name) {
		return name
	}
	sum := sha256.Sum256([]byte(conversation))
	return fmt.Sprintf("%s@%x", name, sum[:suffixLength/2])
}

func isUnique(name string) bool {
	at := strings.LastIndexByte(name, '@')
	return at > 0 && len(name)-at-1 == suffixLength && strings.Trim(name[at+1:], "0123456789abcdef") == ""
}

// isStranger reports whether nothing tells which earlier calls came from the same client as this one.
func (k *Toolkit) isStranger(ctx context.Context) bool {
	return k.hasStrangers && codemode.Conversation(ctx) == ""
}
