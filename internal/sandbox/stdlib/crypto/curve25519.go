package crypto

import (
	"bytes"
	"crypto/ecdh"
	"crypto/ed25519"
	"encoding/asn1"
	"fmt"
	"math/big"
	"slices"

	"github.com/codemode/codemode/internal/sandbox/stdlib"
)

// A curve25519 is the family of Ed25519 if it signs, and else of X25519. Its material is RFC 8410's 32 bytes.
type curve25519 struct{ signs bool }

const size25519 = 32

func check25519(key []byte) error {
	if len(key) != size25519 {
		return fmt.Errorf("The key must have %d bytes, not %d", size25519, len(key))
	}
	return nil
}

func (c curve25519) identifier() algorithmIdentifier {
	if c.signs {
		return algorithmIdentifier{Algorithm: asn1.ObjectIdentifier{1, 3, 101, 112}}
	}
	return algorithmIdentifier{Algorithm: asn1.ObjectIdentifier{1, 3, 101, 110}}
}

func (curve25519) generate(*stdlib.Call) ([]byte, error) { return keyBytes(size25519), nil }

func (c curve25519) public(private []byte) ([]byte, error) {
	if err := check25519(private); err != nil {
		return nil, err
	}
	if c.signs {
		return ed25519.NewKeyFromSeed(private).Public().(ed25519.PublicKey), nil
	}
	key, err := ecdh.X25519().NewPrivateKey(private)
	if err != nil {
		return nil, err
	}
	return key.PublicKey().Bytes(), nil
}

func (curve25519) readPublic(data []byte) ([]byte, error) {
	if err := check25519(data); err != nil {
		return nil, err
	}
	return bytes.Clone(data), nil
}

func (curve25519) readPrivate(data []byte) (key []byte, err error) {
	if err := parse(data, &key, "private key"); err != nil {
		return nil, err
	}
	return bytes.Clone(key), check25519(key)
}

func (curve25519) writePrivate(private []byte) ([]byte, error) { return asn1.Marshal(private) }

func (c curve25519) fromJWK(given members, private bool) ([]byte, error) {
	if err := given.require("x"); err != nil {
		return nil, err
	}
	if !private {
		return c.readPublic(given["x"])
	}
	own, err := c.public(given["d"])
	if err == nil && !bytes.Equal(own, given["x"]) {
		err = errMismatch
	}
	return given["d"], err
}

func (c curve25519) toJWK(material []byte, private bool) (members, error) {
	if !private {
		return members{"x": material}, nil
	}
	x, err := c.public(material)
	return members{"x": x, "d": material}, err
}

// signEd25519 takes a private key and data.
func signEd25519(call *stdlib.Call) ([]byte, error) {
	if err := check25519(call.Bytes(0)); err != nil {
		return nil, err
	}
	return ed25519.Sign(ed25519.NewKeyFromSeed(call.Bytes(0)), call.Bytes(1)), nil
}

// verifyEd25519 takes a public key, data and a signature.
func verifyEd25519(call *stdlib.Call) (bool, error) {
	key, signature := call.Bytes(0), call.Bytes(2)
	if err := check25519(key); err != nil {
		return false, err
	}
	if len(signature) != ed25519.SignatureSize || isWeak(key) || isWeak(signature[:size25519]) {
		return false, nil
	}
	return ed25519.Verify(key, call.Bytes(1), signature), nil
}

// isWeak reports whether a point is not in its one encoding or has a small order. Web Crypto refuses these, and Go
// does not. The points of order 1, 2 and 4 have y = 1, -1 and 0. Those of order 8 have x² = -y², which turns the
// curve's equation into 121665y⁴ - 243332y² + 121666 = 0.
func isWeak(point []byte) bool {
	digits := slices.Clone(point)
	slices.Reverse(digits)
	digits[0] &= 0x7f // the sign of x
	y, prime := new(big.Int).SetBytes(digits), new(big.Int).Lsh(big.NewInt(1), 255)
	prime.Sub(prime, big.NewInt(19))
	square := new(big.Int).Exp(y, big.NewInt(2), prime)
	rest := new(big.Int).Mul(square, big.NewInt(121665))
	rest.Sub(rest, big.NewInt(243332)).Mul(rest, square).Add(rest, big.NewInt(121666)).Mod(rest, prime)
	return y.Cmp(prime) >= 0 || square.BitLen() <= 1 || rest.Sign() == 0
}
