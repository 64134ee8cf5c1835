package crypto

import (
	"crypto/rand"
	"errors"
	"fmt"
	"math/big"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/sandbox/stdlib"
)

// longestSecret bounds a generated HMAC key, in bytes. Keys are counted, and so are not held to the run's RandomBytes.
const longestSecret = 65536

func randomBytes(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.Read(data) // it never fails
	return data
}

// random takes a count of bytes.
func random(call *stdlib.Call) ([]byte, error) {
	n := call.Int(0)
	if n < 0 || n > call.RandomBytes {
		return nil, fmt.Errorf("%d random bytes are over the limit of %d in one call", n, call.RandomBytes)
	}
	if err := checkOutput(call.Run, n); err != nil {
		return nil, err
	}
	data := make([]byte, n)
	return data, inStrides(call.Run, n, func(from, to int) { _, _ = rand.Read(data[from:to]) })
}

// secret takes a count of bytes, and returns a new symmetric key.
func secret(call *stdlib.Call) ([]byte, error) {
	n := call.Int(0)
	if n < 1 || n > longestSecret {
		return nil, fmt.Errorf("A generated key must have from 1 to %d bits", 8*longestSecret)
	}
	return randomBytes(n), nil
}

// uuid returns a UUID of version 4.
func uuid(*stdlib.Call) (engine.Value, error) {
	id := randomBytes(16)
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
	return engine.StringOf(fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])), nil
}

// below takes a bound, and returns a uniform whole number under it.
func below(call *stdlib.Call) (engine.Value, error) {
	if call.Int(0) < 1 {
		return engine.Value{}, errors.New("The range is empty")
	}
	n, err := rand.Int(rand.Reader, big.NewInt(int64(call.Int(0))))
	if err != nil {
		return engine.Value{}, err
	}
	return engine.NumberOf(n.Int64()), nil
}
