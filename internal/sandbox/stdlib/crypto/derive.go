package crypto

import (
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/codemode/codemode/internal/sandbox/stdlib"
)

// longestInfo bounds HKDF's info, which is hashed again for each of up to 255 blocks.
const longestInfo = 32 << 10

// derivePBKDF2 takes a hash's name, a password, a salt, the iterations and a count of bytes. The loop is ours because
// that of crypto/pbkdf2 cannot be stopped.
func derivePBKDF2(call *stdlib.Call) ([]byte, error) {
	id, err := hashNamed(call.Bytes(0))
	if err != nil {
		return nil, err
	}
	salt, iterations, n := call.Bytes(2), call.Int(3), call.Int(4)
	if iterations < 1 {
		return nil, errors.New("PBKDF2 needs at least one iteration")
	}
	if err := checkOutput(call.Run, n); err != nil {
		return nil, err
	}
	prf := hmac.New(id.New, call.Bytes(1))
	key := make([]byte, 0, n+id.Size())
	var link []byte
	for block := uint32(1); len(key) < n; block++ {
		prf.Reset()
		if call.Stopped() || absorb(call.Run, prf, salt) != nil {
			return nil, errStopped
		}
		prf.Write(binary.BigEndian.AppendUint32(link[:0], block))
		link = prf.Sum(link[:0])
		key = append(key, link...)
		total := key[len(key)-len(link):]
		for i := 1; i < iterations; i++ {
			if i%1024 == 0 && call.Stopped() {
				return nil, errStopped
			}
			prf.Reset()
			prf.Write(link)
			link = prf.Sum(link[:0])
			subtle.XORBytes(total, total, link)
		}
	}
	return key[:n], nil
}

// deriveHKDF takes a hash's name, a key, a salt, the info and a count of bytes.
func deriveHKDF(call *stdlib.Call) ([]byte, error) {
	id, err := hashNamed(call.Bytes(0))
	n := call.Int(4)
	switch {
	case err != nil:
		return nil, err
	case n < 0 || n > 255*id.Size():
		return nil, fmt.Errorf("HKDF with %v gives at most %d bytes, not %d", id, 255*id.Size(), n)
	case len(call.Bytes(3)) > longestInfo:
		return nil, fmt.Errorf("The info of HKDF is over the limit of %d bytes", longestInfo)
	}
	return hkdf.Key(id.New, call.Bytes(1), call.Bytes(2), call.Text(3), n)
}
