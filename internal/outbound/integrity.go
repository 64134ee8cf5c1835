package outbound

import (
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"hash"
	"slices"
	"strings"
)

// matchesIntegrity applies Subresource Integrity: one digest of the strongest algorithm named must be the body's.
// Metadata that names no known algorithm asks for nothing.
func matchesIntegrity(metadata string, body []byte) bool {
	for _, algorithm := range []struct {
		name string
		new  func() hash.Hash
	}{{"sha512", sha512.New}, {"sha384", sha512.New384}, {"sha256", sha256.New}} {
		var wanted []string
		for item := range strings.FieldsSeq(metadata) {
			item, _, _ = strings.Cut(item, "?")
			if name, digest, _ := strings.Cut(item, "-"); strings.EqualFold(name, algorithm.name) {
				wanted = append(wanted, strings.TrimRight(digest, "="))
			}
		}
		if wanted != nil {
			digest := algorithm.new()
			digest.Write(body)
			sum := digest.Sum(nil)
			return slices.Contains(wanted, base64.RawStdEncoding.EncodeToString(sum)) || slices.Contains(wanted, base64.RawURLEncoding.EncodeToString(sum))
		}
	}
	return true
}
