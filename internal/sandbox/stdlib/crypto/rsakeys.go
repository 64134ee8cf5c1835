package crypto

import (
	"bytes"
	"crypto/rsa"
	"encoding/asn1"
	"errors"
	"fmt"
	"math/big"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/sandbox/stdlib"
)

// The bounds on RSA keys, in bits. The first two are Go's. An operation cannot be stopped midway, and the other two
// keep it well inside the default grace: the cost of a private one grows with the cube of the size.
const (
	shortestModulus       = 1024
	longestExponent       = 31
	longestPrivateModulus = 4096
	longestPublicModulus  = 16384
)

// The material of rsaFamily is PKCS #1.
type rsaFamily struct{}

type pkcs1Public struct{ N, E *big.Int }

type pkcs1Private struct {
	Version                     int
	N, E, D, P, Q, Dp, Dq, Qinv *big.Int
}

// numbers returns the key's fields by their names in a JWK.
func (k *pkcs1Private) numbers() map[string]**big.Int {
	return map[string]**big.Int{"n": &k.N, "e": &k.E, "d": &k.D, "p": &k.P, "q": &k.Q, "dp": &k.Dp, "dq": &k.Dq, "qi": &k.Qinv}
}

func checkExponent(e *big.Int) error {
	if e.Sign() <= 0 || e.BitLen() < 2 || e.Bit(0) == 0 {
		return errors.New("An RSA public exponent must be odd and at least 3")
	}
	return nil
}

func (k pkcs1Public) key(longest int) (*rsa.PublicKey, error) {
	switch err := checkExponent(k.E); {
	case err != nil:
		return nil, err
	case k.N.Sign() <= 0 || k.N.Bit(0) == 0:
		return nil, errors.New("An RSA modulus must be positive and odd")
	case k.N.BitLen() < shortestModulus || k.N.BitLen() > longest:
		return nil, unsupported("The RSA key has %d bits, outside the limits of %d and %d", k.N.BitLen(), shortestModulus, longest)
	case k.E.BitLen() > longestExponent:
		return nil, unsupported("The RSA public exponent is over the limit of %d bits", longestExponent)
	}
	return &rsa.PublicKey{N: k.N, E: int(k.E.Int64())}, nil
}

func (k *pkcs1Private) key() (*rsa.PrivateKey, error) {
	public, err := pkcs1Public{k.N, k.E}.key(longestPrivateModulus)
	if err != nil {
		return nil, err
	}
	if k.Version != 0 {
		return nil, unsupported("An RSA key may have only two primes")
	}
	errInvalid := errors.New("The numbers of the RSA private key do not belong together")
	for _, number := range k.numbers() {
		if (*number).Sign() <= 0 || (*number).Cmp(k.N) > 0 {
			return nil, errInvalid
		}
	}
	key := &rsa.PrivateKey{
		PublicKey: *public, D: k.D, Primes: []*big.Int{k.P, k.Q},
		Precomputed: rsa.PrecomputedValues{Dp: k.Dp, Dq: k.Dq, Qinv: k.Qinv},
	}
	key.Precompute()
	if key.Validate() != nil {
		return nil, errInvalid
	}
	return key, nil
}

func publicRSA(material []byte) (*rsa.PublicKey, error) {
	var k pkcs1Public
	if err := parse(material, &k, "RSA public key"); err != nil {
		return nil, err
	}
	return k.key(longestPublicModulus)
}

func privateRSA(material []byte) (*rsa.PrivateKey, error) {
	var k pkcs1Private
	if err := parse(material, &k, "RSA private key"); err != nil {
		return nil, err
	}
	return k.key()
}

func (rsaFamily) identifier() algorithmIdentifier {
	return algorithmIdentifier{asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 1, 1}, asn1.NullRawValue}
}

// generate takes the modulus's bits and the exponent. rsa.GenerateKey cannot be stopped, and has one exponent only.
func (rsaFamily) generate(call *stdlib.Call) ([]byte, error) {
	bits, digits := call.Int(1), bytes.TrimLeft(call.Bytes(2), "\x00")
	if bits < shortestModulus || bits > longestPrivateModulus {
		return nil, fmt.Errorf("The modulusLength must be from %d to %d, not %d", shortestModulus, longestPrivateModulus, bits)
	}
	k := pkcs1Private{E: new(big.Int).SetBytes(digits[:min(len(digits), 8)])}
	if k.E.BitLen() > longestExponent {
		return nil, fmt.Errorf("The publicExponent is over the limit of %d bits", longestExponent)
	}
	err := checkExponent(k.E)
	if err == nil {
		k.P, err = findPrime(call.Run, (bits+1)/2, k.E)
	}
	if err == nil {
		k.Q, err = findPrime(call.Run, bits/2, k.E)
	}
	if err != nil {
		return nil, err
	}
	p1, q1 := new(big.Int).Sub(k.P, big.NewInt(1)), new(big.Int).Sub(k.Q, big.NewInt(1))
	order := new(big.Int).Mul(p1, q1)
	order.Div(order, new(big.Int).GCD(nil, nil, p1, q1))
	k.N, k.D = new(big.Int).Mul(k.P, k.Q), new(big.Int).ModInverse(k.E, order)
	k.Dp, k.Dq, k.Qinv = new(big.Int).Mod(k.D, p1), new(big.Int).Mod(k.D, q1), new(big.Int).ModInverse(k.Q, k.P)
	if _, err := k.key(); err != nil {
		return nil, err
	}
	return asn1.Marshal(k)
}

// findPrime returns a random prime p for which e has an inverse modulo p-1. Its two top bits are set, so that a product
// of two has all its bits. It does not run in constant time.
func findPrime(run *stdlib.Run, bits int, e *big.Int) (*big.Int, error) {
	one, scratch := big.NewInt(1), new(big.Int)
	smallFactors := new(big.Int).MulRange(1, 1000) // a GCD with it spares most candidates the costly test
	for !run.Stopped() {
		p := new(big.Int).SetBytes(keyBytes((bits + 7) / 8))
		p.Rsh(p, uint(-bits&7)).SetBit(p, bits-1, 1).SetBit(p, bits-2, 1).SetBit(p, 0, 1)
		if scratch.GCD(nil, nil, p, smallFactors).Cmp(one) == 0 &&
			scratch.GCD(nil, nil, e, new(big.Int).Sub(p, one)).Cmp(one) == 0 && p.ProbablyPrime(0) {
			return p, nil
		}
	}
	return nil, errStopped
}

func (rsaFamily) public(private []byte) ([]byte, error) {
	var k pkcs1Private
	if err := parse(private, &k, "RSA private key"); err != nil {
		return nil, err
	}
	return asn1.Marshal(pkcs1Public{k.N, k.E})
}

func (rsaFamily) readPublic(data []byte) ([]byte, error) {
	key, err := publicRSA(data)
	if err != nil {
		return nil, err
	}
	return asn1.Marshal(pkcs1Public{key.N, big.NewInt(int64(key.E))})
}

func (rsaFamily) readPrivate(data []byte) ([]byte, error) {
	_, err := privateRSA(data)
	return bytes.Clone(data), err
}

func (rsaFamily) writePrivate(private []byte) ([]byte, error) { return private, nil }

func (rsaFamily) fromJWK(given members, private bool) ([]byte, error) {
	var k pkcs1Private
	for name, number := range k.numbers() {
		*number = new(big.Int).SetBytes(given[name])
	}
	if err := given.require("n", "e"); err != nil {
		return nil, err
	}
	if !private {
		public := pkcs1Public{k.N, k.E}
		if _, err := public.key(longestPublicModulus); err != nil {
			return nil, err
		}
		return asn1.Marshal(public)
	}
	if err := given.require("d", "p", "q", "dp", "dq", "qi"); err != nil {
		return nil, err
	}
	if _, err := k.key(); err != nil {
		return nil, err
	}
	return asn1.Marshal(k)
}

func (rsaFamily) toJWK(material []byte, private bool) (members, error) {
	if !private {
		key, err := publicRSA(material)
		if err != nil {
			return nil, err
		}
		return members{"n": key.N.Bytes(), "e": big.NewInt(int64(key.E)).Bytes()}, nil
	}
	var k pkcs1Private
	if err := parse(material, &k, "RSA private key"); err != nil {
		return nil, err
	}
	found := members{}
	for name, number := range k.numbers() {
		found[name] = (*number).Bytes()
	}
	return found, nil
}

// modulusLength takes a public key.
func modulusLength(call *stdlib.Call) (engine.Value, error) {
	key, err := publicRSA(call.Bytes(0))
	if err != nil {
		return engine.Value{}, err
	}
	return engine.NumberOf(key.N.BitLen()), nil
}

// exponent takes a public key.
func exponent(call *stdlib.Call) ([]byte, error) {
	found, err := rsaFamily{}.toJWK(call.Bytes(0), false)
	return found["e"], err
}
