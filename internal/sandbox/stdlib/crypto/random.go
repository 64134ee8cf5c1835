package crypto

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/sandbox/stdlib"
)

// longestSecret bounds a generated HMAC key, in bytes. Keys are counted, and so are not held to the run's RandomBytes.
const longestSecret = 65536

// keyBytes returns n bytes from the system, for the helpers whose results are recorded.
func keyBytes(n int) []byte {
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
	return data, inStrides(call.Run, n, func(from, to int) { call.FillRandom(data[from:to]) })
}

// secret takes a count of bytes, and returns a new symmetric key.
func secret(call *stdlib.Call) ([]byte, error) {
	n := call.Int(0)
	if n < 1 || n > longestSecret {
		return nil, fmt.Errorf("A generated key must have from 1 to %d bits", 8*longestSecret)
	}
	key := make([]byte, n)
	call.FillRandom(key)
	return key, nil
}

// uuid returns a UUID of version 4.
func uuid(call *stdlib.Call) (engine.Value, error) {
	id := make([]byte, 16)
	call.FillRandom(id)
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
	return engine.StringOf(fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])), nil
}

// below takes a bound, and returns a uniform whole number under it.
func below(call *stdlib.Call) (engine.Value, error) {
	if call.Int(0) < 1 {
		return engine.Value{}, errors.New("The range is empty")
	}
	// This is spelt out, since rand.Int does not promise how it uses its reader.
	bound := uint64(call.Int(0))
	mask := uint64(1)<<bits.Len64(bound-1) - 1
	word := make([]byte, 8)
	for {
		call.FillRandom(word)
		n := binary.LittleEndian.Uint64(word) & mask
		if n < bound {
			return engine.NumberOf(int64(n)), nil
		}
	}
}
