package excerpt

import (
	"strings"

	"github.com/codemode/codemode"
)

// Frames returns a failure's stack from its first "at", or "" if that would only repeat its line. The message before
// the frames is left out, even if it quotes another stack, such as a server's.
func Frames(failure *codemode.Error) string {
	_, frames, _ := strings.Cut(strings.TrimPrefix(failure.Stack, failure.Name+": "+failure.Message), "\n    at ")
	if strings.Contains(frames, "\n") || frames != "" && failure.Line == 0 {
		return "at " + frames
	}
	return ""
}
