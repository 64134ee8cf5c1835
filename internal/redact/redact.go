// Package redact keeps credentials out of what a program or a person reads. Servers quote them in errors, and in links to
// the next page.
package redact

import (
	"bytes"
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/codemode/codemode/internal/jsonx"
)

// shortest is the length of the shortest secret. A shorter value would be found all over.
const shortest = 8

// Secrets maps each text that must not appear to what stands for it.
type Secrets map[string]string

// Add adds a secret in each spelling that it may come back in: as it is, in a URL, and in JSON.
func (s Secrets) Add(secret, label string) {
	if len(secret) >= shortest {
		s.AddEvenIfShort(secret, label)
	}
}

// AddEvenIfShort is Add for secrets that are only hidden in an error, where a false match does no harm.
func (s Secrets) AddEvenIfShort(secret, label string) {
	if secret == "" {
		return
	}
	quoted := jsonx.Format(secret)
	inJSON, inQuery := quoted[1:len(quoted)-1], url.QueryEscape(secret)
	for _, spelling := range []string{secret, inQuery, strings.ReplaceAll(inQuery, "+", "%20"), inJSON, strings.ReplaceAll(inJSON, "/", `\/`)} {
		if s[spelling] == "" {
			s[spelling] = label
		}
	}
}

// Token returns the secret in a header's value, such as the x of "Bearer x".
func Token(value string) string { return value[strings.LastIndexByte(value, ' ')+1:] }

// Hide returns a text without the secrets.
func (s Secrets) Hide(text string) string {
	var found []string
	for secret := range s {
		if strings.Contains(text, secret) {
			found = append(found, secret)
		}
	}
	if found == nil {
		return text
	}
	slices.SortFunc(found, func(a, b string) int { return cmp.Compare(len(b), len(a)) }) // one may hold another
	var pairs []string
	for _, secret := range found {
		pairs = append(pairs, secret, s[secret])
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// HideBytes is Hide for a whole message, which it copies only if there is something to hide.
func (s Secrets) HideBytes(message []byte) []byte {
	for secret := range s {
		if bytes.Contains(message, []byte(secret)) {
			return []byte(s.Hide(string(message)))
		}
	}
	return message
}
