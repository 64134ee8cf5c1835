package openapi

import (
	"bytes"
	"crypto/sha256"
	"net/http"
	"strings"

	"github.com/google/uuid"
)

// isIdempotencyKey reports whether a parameter is filled with the call's key, where the program leaves it out.
func (op *operation) isIdempotencyKey(p *parameter) bool {
	name := strings.TrimPrefix(strings.ToLower(p.name), "x-")
	return p.in == inHeader && (name == "idempotency-key" || !op.readOnly() && strings.EqualFold(p.name, op.client.idempotencyHeader))
}

// declareKey lets a program leave the key out. A default would make all calls look like one.
func (op *operation) declareKey(p *parameter, schema *object) {
	const keyLength = 48
	longest, isBounded := schema.Number("maxLength")
	op.keyHeader, op.keyIsUUID = p.name, schema.Text("format") == "uuid" || isBounded && longest < keyLength
	p.required, p.fallback = false, nil
}

// addKey sends the call's key, unless the program gave one.
func (op *operation) addKey(header http.Header, key string) {
	names := []string{op.keyHeader}
	if !op.readOnly() {
		names = append(names, op.client.idempotencyHeader)
	}
	if op.keyIsUUID && key != "" {
		sum := sha256.Sum256([]byte(key))
		key = uuid.Must(uuid.NewRandomFromReader(bytes.NewReader(sum[:]))).String()
	}
	for _, name := range names {
		if name != "" && key != "" && header.Get(name) == "" {
			header.Set(name, key)
		}
	}
}
