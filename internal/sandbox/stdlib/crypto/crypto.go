// Package crypto stands behind the guest's Web Crypto and node:crypto. It keeps nothing between calls: keys, and even
// the state of a hash in progress, live in the guest's heap and come back as arguments.
//
// Work that can be long asks whether the run has stopped. Work that cannot be cut short is refused above a size at
// which it takes some tens of milliseconds, except that AES-GCM, Ed25519 and the first hashing of a key or a label
// run to the end of their input, which the payload limit bounds.
package crypto

import (
	"errors"
	"fmt"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/sandbox/stdlib"
)

func init() {
	stdlib.Register("crypto.keyLimit", keyLimit)
	stdlib.Register("crypto.text", text)

	stdlib.Register("crypto.random", bytesFrom(random))
	stdlib.Register("crypto.secret", bytesFrom(secret))
	stdlib.Register("crypto.uuid", uuid)
	stdlib.Register("crypto.below", below)

	stdlib.Register("crypto.digest", bytesFrom(digest))
	stdlib.Register("crypto.hmac", bytesFrom(mac))
	stdlib.Register("crypto.begin", bytesFrom(begin))
	stdlib.Register("crypto.update", bytesFrom(update))
	stdlib.Register("crypto.finish", bytesFrom(finish))
	stdlib.Register("crypto.equal", equal)
	stdlib.Register("crypto.encode", encode)
	stdlib.Register("crypto.pbkdf2", bytesFrom(derivePBKDF2))
	stdlib.Register("crypto.hkdf", bytesFrom(deriveHKDF))

	stdlib.Register("crypto.gcm", bytesFrom(gcm))
	stdlib.Register("crypto.cbc", bytesFrom(cbc))
	stdlib.Register("crypto.ctr", bytesFrom(ctr))
	stdlib.Register("crypto.kw", bytesFrom(keyWrap))

	stdlib.RegisterRandom("crypto.generate", bytesFrom(generate))
	stdlib.Register("crypto.public", bytesFrom(publicHalf))
	stdlib.Register("crypto.import", bytesFrom(importKey))
	stdlib.Register("crypto.export", bytesFrom(exportKey))
	stdlib.Register("crypto.importJWK", bytesFrom(importJWK))
	stdlib.Register("crypto.exportJWK", exportJWK)
	stdlib.Register("crypto.member", bytesFrom(member))

	stdlib.Register("crypto.agree", bytesFrom(agree))
	stdlib.RegisterRandom("crypto.signECDSA", bytesFrom(signECDSA))
	stdlib.Register("crypto.verifyECDSA", verdictFrom(verifyECDSA))
	stdlib.Register("crypto.signEd25519", bytesFrom(signEd25519))
	stdlib.Register("crypto.verifyEd25519", verdictFrom(verifyEd25519))

	stdlib.Register("crypto.modulusLength", modulusLength)
	stdlib.Register("crypto.exponent", bytesFrom(exponent))
	stdlib.RegisterRandom("crypto.signRSA", bytesFrom(signRSA))
	stdlib.Register("crypto.verifyRSA", verdictFrom(verifyRSA))
	stdlib.RegisterRandom("crypto.encryptOAEP", bytesFrom(encryptOAEP))
	stdlib.Register("crypto.decryptOAEP", bytesFrom(decryptOAEP))
}

func bytesFrom(serve func(*stdlib.Call) ([]byte, error)) stdlib.Func {
	return func(call *stdlib.Call) (engine.Value, error) {
		data, err := serve(call)
		return engine.BytesOf(data), err
	}
}

func verdictFrom(serve func(*stdlib.Call) (bool, error)) stdlib.Func {
	return func(call *stdlib.Call) (engine.Value, error) {
		valid, err := serve(call)
		return engine.BooleanOf(valid), err
	}
}

var errStopped = errors.New("The run was stopped")

// unsupported is the error for a key that may be valid but is outside our bounds. The guest knows it by its prefix.
func unsupported(format string, args ...any) error {
	return fmt.Errorf("NotSupportedError: "+format, args...)
}

// stride is the bytes that are worked through between two looks at whether the run has stopped.
const stride = 256 << 10

// inStrides calls step for each part of n bytes.
func inStrides(run *stdlib.Run, n int, step func(from, to int)) error {
	for from := 0; from < n; from += stride {
		if run.Stopped() {
			return errStopped
		}
		step(from, min(from+stride, n))
	}
	return nil
}

// checkOutput bounds a result whose length the guest chose.
func checkOutput(run *stdlib.Run, n int) error {
	if limit := min(run.Payload, run.Memory); n < 0 || int64(n) > limit {
		return fmt.Errorf("A result of %d bytes is over the limit of %d", n, limit)
	}
	return nil
}

func keyLimit(call *stdlib.Call) (engine.Value, error) { return engine.NumberOf(call.CryptoKeys), nil }

// text takes UTF-8, and returns its string.
func text(call *stdlib.Call) (engine.Value, error) { return engine.StringOf(call.Text(0)), nil }
