package crypto

import (
	"crypto"
	"crypto/hmac"
	_ "crypto/md5" // these register the hashes that hashNamed returns
	_ "crypto/sha1"
	_ "crypto/sha256"
	_ "crypto/sha3"
	_ "crypto/sha512"
	"encoding"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"hash"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/sandbox/stdlib"
)

var hashes = [...]crypto.Hash{
	crypto.SHA256, crypto.SHA1, crypto.SHA384, crypto.SHA512, crypto.MD5, crypto.SHA224, crypto.SHA512_224, crypto.SHA512_256,
	crypto.SHA3_224, crypto.SHA3_256, crypto.SHA3_384, crypto.SHA3_512,
}

// hashNamed takes Go's name for a hash, which is also Web Crypto's.
func hashNamed(name []byte) (crypto.Hash, error) {
	for _, id := range hashes {
		if id.String() == string(name) {
			return id, nil
		}
	}
	return 0, unsupported("There is no hash named %.40q", name)
}

func absorb(run *stdlib.Run, h hash.Hash, data []byte) error {
	return inStrides(run, len(data), func(from, to int) { h.Write(data[from:to]) })
}

func sum(run *stdlib.Run, name, data []byte) (crypto.Hash, []byte, error) {
	id, err := hashNamed(name)
	if err != nil {
		return 0, nil, err
	}
	h := id.New()
	err = absorb(run, h, data)
	return id, h.Sum(nil), err
}

// digest takes a hash's name and data.
func digest(call *stdlib.Call) ([]byte, error) {
	_, result, err := sum(call.Run, call.Bytes(0), call.Bytes(1))
	return result, err
}

// mac takes a hash's name, a key and data.
func mac(call *stdlib.Call) ([]byte, error) {
	id, err := hashNamed(call.Bytes(0))
	if err != nil {
		return nil, err
	}
	h := hmac.New(id.New, call.Bytes(1))
	err = absorb(call.Run, h, call.Bytes(2))
	return h.Sum(nil), err
}

// The state of Go's HMAC cannot be saved, but that of the two hashes within it can. These start them.
const innerPad, outerPad = 0x36, 0x5c

func keyed(id crypto.Hash, key []byte, pad byte) hash.Hash {
	h := id.New()
	if len(key) > h.BlockSize() {
		h.Write(key)
		key = h.Sum(nil)
		h.Reset()
	}
	block := make([]byte, h.BlockSize())
	copy(block, key)
	for i := range block {
		block[i] ^= pad
	}
	h.Write(block)
	return h
}

func save(h hash.Hash) ([]byte, error) { return h.(encoding.BinaryMarshaler).MarshalBinary() }

func restore(name, state []byte) (crypto.Hash, hash.Hash, error) {
	id, err := hashNamed(name)
	if err != nil {
		return 0, nil, err
	}
	h := id.New()
	return id, h, h.(encoding.BinaryUnmarshaler).UnmarshalBinary(state)
}

// begin takes a hash's name and, for an HMAC, a key. It returns a state.
func begin(call *stdlib.Call) ([]byte, error) {
	id, err := hashNamed(call.Bytes(0))
	if err != nil {
		return nil, err
	}
	if call.Arg(1).Kind == engine.Undefined {
		return save(id.New())
	}
	return save(keyed(id, call.Bytes(1), innerPad))
}

// update takes a hash's name, a state and data. It returns the next state.
func update(call *stdlib.Call) ([]byte, error) {
	_, h, err := restore(call.Bytes(0), call.Bytes(1))
	if err == nil {
		err = absorb(call.Run, h, call.Bytes(2))
	}
	if err != nil {
		return nil, err
	}
	return save(h)
}

// finish takes a hash's name, a state and, for an HMAC, the key again.
func finish(call *stdlib.Call) ([]byte, error) {
	id, h, err := restore(call.Bytes(0), call.Bytes(1))
	if err != nil {
		return nil, err
	}
	if call.Arg(2).Kind == engine.Undefined {
		return h.Sum(nil), nil
	}
	outer := keyed(id, call.Bytes(2), outerPad)
	outer.Write(h.Sum(nil))
	return outer.Sum(nil), nil
}

// equal compares two arrays in a time that depends only on their lengths.
func equal(call *stdlib.Call) (engine.Value, error) {
	return engine.BooleanOf(hmac.Equal(call.Bytes(0), call.Bytes(1))), nil
}

// encode takes bytes and "hex", "base64" or "base64url". It spares most programs that hash the loading of Buffer.
func encode(call *stdlib.Call) (engine.Value, error) {
	data := call.Bytes(0)
	if err := checkOutput(call.Run, len(data)); err != nil {
		return engine.Value{}, err
	}
	switch call.Text(1) {
	case "hex":
		return engine.TextOf(hex.AppendEncode(nil, data)), nil
	case "base64":
		return engine.TextOf(base64.StdEncoding.AppendEncode(nil, data)), nil
	case "base64url":
		return engine.TextOf(base64.RawURLEncoding.AppendEncode(nil, data)), nil
	}
	return engine.Value{}, fmt.Errorf("There is no encoding named %.40q", call.Bytes(1))
}
