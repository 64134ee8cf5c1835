package identity

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode"

	"github.com/codemode/codemode/internal/textfile"
)

const maxTokenFile = 16 << 20

// TokenFile reads a file with a NAME:TOKEN on each line, and returns the hook that knows callers by their bearer
// token. Blank lines and those that start with # are skipped. A name may have several tokens. No error quotes one.
func TokenFile(path string) (Hook, error) {
	text, err := textfile.ReadFile(path, maxTokenFile)
	if err != nil {
		return nil, fmt.Errorf("the token file: %w", err)
	}
	names := map[[sha256.Size]byte]string{} // by digest, so that the time of a lookup says nothing of a token
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		name, token, _ := strings.Cut(line, ":")
		name, token = strings.TrimSpace(name), strings.TrimSpace(token)
		digest := sha256.Sum256([]byte(token))
		switch {
		case name == "" || token == "":
			return nil, fmt.Errorf("%s, line %d: it must be NAME:TOKEN", path, i+1)
		case name == Anonymous || name == Stdio:
			return nil, fmt.Errorf("%s, line %d: the name %s is that of the operator's own runs and sessions: choose another", path, i+1, name)
		case strings.Contains(name, separator):
			return nil, fmt.Errorf("%s, line %d: a name cannot have %s, which marks an identity under a caller's own", path, i+1, separator)
		case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }):
			return nil, fmt.Errorf("%s, line %d: a token must be printable ASCII with no spaces", path, i+1)
		case names[digest] != "" && names[digest] != name:
			return nil, fmt.Errorf("%s, line %d: another name has the same token", path, i+1)
		}
		names[digest] = name
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("%s has no NAME:TOKEN line, so nobody could connect", path)
	}
	return func(r *http.Request) (string, error) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") {
			return "", errors.New("a token is needed: send the header Authorization: Bearer TOKEN")
		}
		if name := names[sha256.Sum256([]byte(strings.TrimSpace(token)))]; name != "" {
			return name, nil
		}
		return "", errors.New("the token is not known")
	}, nil
}
