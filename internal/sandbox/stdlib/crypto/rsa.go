package crypto

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"fmt"
	"math/big"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/sandbox/stdlib"
)

// signRSA takes a private key, a hash's name, data, and the salt's length for PSS or undefined for PKCS #1 v1.5.
func signRSA(call *stdlib.Call) ([]byte, error) {
	key, err := privateRSA(call.Bytes(0))
	if err != nil {
		return nil, err
	}
	id, hashed, err := sum(call.Run, call.Bytes(1), call.Bytes(2))
	switch salt := call.Int(3); {
	case err != nil:
		return nil, err
	case call.Arg(3).Kind == engine.Undefined:
		return rsa.SignPKCS1v15(nil, key, id, hashed)
	case salt < 0 || salt > longestSalt(&key.PublicKey, id):
		return nil, fmt.Errorf("The saltLength may be at most %d with this key and hash, not %d", longestSalt(&key.PublicKey, id), salt)
	case salt == 0:
		return signRaw(key, encodeUnsalted(&key.PublicKey, id, hashed))
	default:
		return rsa.SignPSS(rand.Reader, key, id, hashed, &rsa.PSSOptions{SaltLength: salt})
	}
}

// verifyRSA takes what signRSA does, but with a public key, and then a signature.
func verifyRSA(call *stdlib.Call) (bool, error) {
	key, err := publicRSA(call.Bytes(0))
	if err != nil {
		return false, err
	}
	id, hashed, err := sum(call.Run, call.Bytes(1), call.Bytes(2))
	switch salt, signature := call.Int(3), call.Bytes(4); {
	case err != nil || len(signature) != key.Size():
		return false, err
	case call.Arg(3).Kind == engine.Undefined:
		return rsa.VerifyPKCS1v15(key, id, hashed, signature) == nil, nil
	case salt < 0 || salt > longestSalt(key, id):
		return false, nil
	case salt == 0:
		s := new(big.Int).SetBytes(signature)
		return s.Cmp(key.N) < 0 && s.Exp(s, big.NewInt(int64(key.E)), key.N).Cmp(encodeUnsalted(key, id, hashed)) == 0, nil
	default:
		return rsa.VerifyPSS(key, id, hashed, signature, &rsa.PSSOptions{SaltLength: salt}) == nil, nil
	}
}

func longestSalt(key *rsa.PublicKey, id crypto.Hash) int { return (key.N.BitLen()+6)/8 - id.Size() - 2 }

// encodeUnsalted is EMSA-PSS of RFC 8017 with an empty salt, for which Go cannot be asked: to it, a length of zero
// means any length.
func encodeUnsalted(key *rsa.PublicKey, id crypto.Hash, hashed []byte) *big.Int {
	h := id.New()
	h.Write(make([]byte, 8))
	h.Write(hashed)
	seed := h.Sum(nil)
	block := make([]byte, longestSalt(key, id)+1)
	block[len(block)-1] = 1
	for i, rest := uint32(0), block; len(rest) > 0; i++ {
		h.Reset()
		h.Write(seed)
		h.Write(binary.BigEndian.AppendUint32(nil, i))
		rest = rest[subtle.XORBytes(rest, rest, h.Sum(nil)):]
	}
	block[0] &= 0xff >> (-(key.N.BitLen() - 1) & 7)
	return new(big.Int).SetBytes(append(append(block, seed...), 0xbc))
}

// signRaw raises a message to the private exponent. math/big does not run in constant time, so the message is blinded.
func signRaw(key *rsa.PrivateKey, message *big.Int) ([]byte, error) {
	blind, err := rand.Int(rand.Reader, key.N)
	if err != nil {
		return nil, err
	}
	unblind := new(big.Int).ModInverse(blind, key.N)
	if unblind == nil {
		return nil, errors.New("The RSA modulus has a small factor")
	}
	e := big.NewInt(int64(key.E))
	s := new(big.Int).Exp(blind, e, key.N)
	s.Mul(s, message).Mod(s, key.N).Exp(s, key.D, key.N).Mul(s, unblind).Mod(s, key.N)
	if new(big.Int).Exp(s, e, key.N).Cmp(message) != 0 {
		return nil, errors.New("The factors of the RSA key are not prime")
	}
	return s.FillBytes(make([]byte, key.Size())), nil
}

// encryptOAEP takes a public key, data, a hash's name and a label.
func encryptOAEP(call *stdlib.Call) ([]byte, error) {
	id, err := hashNamed(call.Bytes(2))
	if err != nil {
		return nil, err
	}
	key, err := publicRSA(call.Bytes(0))
	if err != nil {
		return nil, err
	}
	data := call.Bytes(1)
	room := key.Size() - 2*id.Size() - 2
	if len(data) > room {
		return nil, fmt.Errorf("RSA-OAEP with this key and hash encrypts at most %d bytes, not %d", max(room, 0), len(data))
	}
	return rsa.EncryptOAEP(id.New(), rand.Reader, key, data, call.Bytes(3))
}

// decryptOAEP takes what encryptOAEP does, but with a private key.
func decryptOAEP(call *stdlib.Call) ([]byte, error) {
	id, err := hashNamed(call.Bytes(2))
	if err != nil {
		return nil, err
	}
	key, err := privateRSA(call.Bytes(0))
	if err != nil {
		return nil, err
	}
	plain, err := rsa.DecryptOAEP(id.New(), nil, key, call.Bytes(1), call.Bytes(3))
	if err != nil {
		return nil, errDecryption
	}
	return plain, nil
}
