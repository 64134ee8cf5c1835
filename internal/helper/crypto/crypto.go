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

	"github.com/codemode/codemode/internal/engine"
	"github.com/codemode/codemode/internal/helper"
)

func init() {
	helper.Register("crypto.keyLimit", keyLimit)
	helper.Register("crypto.text", text)

	helper.Register("crypto.random", bytesFrom(random))
	helper.Register("crypto.secret", bytesFrom(secret))
	helper.Register("crypto.uuid", uuid)
	helper.Register("crypto.below", below)

	helper.Register("crypto.digest", bytesFrom(digest))
	helper.Register("crypto.hmac", bytesFrom(mac))
	helper.Register("crypto.begin", bytesFrom(begin))
	helper.Register("crypto.update", bytesFrom(update))
	helper.Register("crypto.finish", bytesFrom(finish))
	helper.Register("crypto.equal", equal)
	helper.Register("crypto.encode", encode)
	helper.Register("crypto.pbkdf2", bytesFrom(derivePBKDF2))
	helper.Register("crypto.hkdf", bytesFrom(deriveHKDF))

	helper.Register("crypto.gcm", bytesFrom(gcm))
	helper.Register("crypto.cbc", bytesFrom(cbc))
	helper.Register("crypto.ctr", bytesFrom(ctr))
	helper.Register("crypto.kw", bytesFrom(keyWrap))

	helper.Register("crypto.generate", bytesFrom(generate))
	helper.Register("crypto.public", bytesFrom(publicHalf))
	helper.Register("crypto.import", bytesFrom(importKey))
	helper.Register("crypto.export", bytesFrom(exportKey))
	helper.Register("crypto.importJWK", bytesFrom(importJWK))
	helper.Register("crypto.exportJWK", exportJWK)
	helper.Register("crypto.member", bytesFrom(member))

	helper.Register("crypto.agree", bytesFrom(agree))
	helper.Register("crypto.signECDSA", bytesFrom(signECDSA))
	helper.Register("crypto.verifyECDSA", verdictFrom(verifyECDSA))
	helper.Register("crypto.signEd25519", bytesFrom(signEd25519))
	helper.Register("crypto.verifyEd25519", verdictFrom(verifyEd25519))

	helper.Register("crypto.modulusLength", modulusLength)
	helper.Register("crypto.exponent", bytesFrom(exponent))
	helper.Register("crypto.signRSA", bytesFrom(signRSA))
	helper.Register("crypto.verifyRSA", verdictFrom(verifyRSA))
	helper.Register("crypto.oaep", bytesFrom(oaep))
}

func bytesFrom(serve func(*helper.Call) ([]byte, error)) helper.Func {
	return func(call *helper.Call) (engine.Value, error) {
		data, err := serve(call)
		return engine.BytesOf(data), err
	}
}

func verdictFrom(serve func(*helper.Call) (bool, error)) helper.Func {
	return func(call *helper.Call) (engine.Value, error) {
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
func inStrides(run *helper.Run, n int, step func(from, to int)) error {
	for from := 0; from < n; from += stride {
		if run.Stopped() {
			return errStopped
		}
		step(from, min(from+stride, n))
	}
	return nil
}

// checkOutput bounds a result whose length the guest chose.
func checkOutput(run *helper.Run, n int) error {
	if limit := min(run.Payload, run.Memory); n < 0 || int64(n) > limit {
		return fmt.Errorf("A result of %d bytes is over the limit of %d", n, limit)
	}
	return nil
}

func keyLimit(call *helper.Call) (engine.Value, error) { return engine.NumberOf(call.CryptoKeys), nil }

// text takes UTF-8, and returns its string.
func text(call *helper.Call) (engine.Value, error) { return engine.StringOf(call.Text(0)), nil }
