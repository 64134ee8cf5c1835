package openapi

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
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
		sum[6], sum[8] = sum[6]&0x0F|0x40, sum[8]&0x3F|0x80
		key = fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
	}
	for _, name := range names {
		if name != "" && key != "" && header.Get(name) == "" {
			header.Set(name, key)
		}
	}
}
