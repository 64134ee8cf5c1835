package crypto

import (
	"bytes"
	"crypto/ecdh"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/asn1"
	"errors"
	"fmt"
	"math/big"
	"slices"

	"github.com/codemode/codemode/internal/sandbox/stdlib"
)

// A nistCurve is the family of P-256, P-384 or P-521. Its material is an uncompressed point, or a scalar of full length.
type nistCurve struct {
	curve    elliptic.Curve
	exchange ecdh.Curve
	oid      asn1.ObjectIdentifier
}

// ecPrivateKey is from RFC 5915.
type ecPrivateKey struct {
	Version int
	Scalar  []byte
	Curve   asn1.ObjectIdentifier `asn1:"optional,explicit,tag:0"`
	Point   asn1.BitString        `asn1:"optional,explicit,tag:1"`
}

const uncompressed = 4

func nistCurveNamed(name []byte) (nistCurve, error) {
	f, _ := familyNamed(name)
	c, ok := f.(nistCurve)
	if !ok {
		return c, unsupported("There is no curve named %.40q", name)
	}
	return c, nil
}

func (c nistCurve) size() int { return (c.curve.Params().BitSize + 7) / 8 }

// join returns two numbers, each at the curve's full length.
func (c nistCurve) join(a, b *big.Int) []byte {
	out := make([]byte, 2*c.size())
	a.FillBytes(out[:c.size()])
	b.FillBytes(out[c.size():])
	return out
}

func (c nistCurve) identifier() algorithmIdentifier {
	der, _ := asn1.Marshal(c.oid) // a constant, whose header is a tag and one byte of length
	return algorithmIdentifier{asn1.ObjectIdentifier{1, 2, 840, 10045, 2, 1}, asn1.RawValue{Tag: asn1.TagOID, Bytes: der[2:]}}
}

func (c nistCurve) generate(*stdlib.Call) ([]byte, error) {
	key, err := c.exchange.GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	return key.Bytes(), nil
}

func (c nistCurve) public(private []byte) ([]byte, error) {
	key, err := c.exchange.NewPrivateKey(private)
	if err != nil {
		return nil, fmt.Errorf("The private key is not valid for %v", c.exchange)
	}
	return key.PublicKey().Bytes(), nil
}

func (c nistCurve) readPublic(point []byte) ([]byte, error) {
	if x, y := elliptic.UnmarshalCompressed(c.curve, point); x != nil {
		point = append([]byte{uncompressed}, c.join(x, y)...)
	}
	key, err := c.exchange.NewPublicKey(point)
	if err != nil {
		return nil, fmt.Errorf("The public key is not a point on %v", c.exchange)
	}
	return key.Bytes(), nil
}

// checkPair checks a scalar, and that a point, if there is one, is its own.
func (c nistCurve) checkPair(scalar, point []byte) error {
	own, err := c.public(scalar)
	if err != nil || len(point) == 0 {
		return err
	}
	point, err = c.readPublic(point)
	if err == nil && !bytes.Equal(point, own) {
		return errMismatch
	}
	return err
}

func (c nistCurve) readPrivate(data []byte) ([]byte, error) {
	var key ecPrivateKey
	if err := parse(data, &key, "EC private key"); err != nil {
		return nil, err
	}
	digits := bytes.TrimLeft(key.Scalar, "\x00") // some encoders drop leading zeros, and some add one
	if key.Version != 1 || len(digits) > c.size() || key.Curve != nil && !key.Curve.Equal(c.oid) {
		return nil, fmt.Errorf("The private key is not valid for %v", c.exchange)
	}
	scalar := append(make([]byte, c.size()-len(digits)), digits...)
	return scalar, c.checkPair(scalar, key.Point.Bytes)
}

func (c nistCurve) writePrivate(private []byte) ([]byte, error) {
	point, err := c.public(private)
	if err != nil {
		return nil, err
	}
	return asn1.Marshal(ecPrivateKey{Version: 1, Scalar: private, Point: bitString(point)})
}

func (c nistCurve) fromJWK(given members, private bool) ([]byte, error) {
	if err := given.require("x", "y"); err != nil {
		return nil, err
	}
	if len(given["x"]) != c.size() || len(given["y"]) != c.size() {
		return nil, fmt.Errorf("The JWK's \"x\" and \"y\" must have %d bytes each for %v", c.size(), c.exchange)
	}
	point := slices.Concat([]byte{uncompressed}, given["x"], given["y"])
	if !private {
		return c.readPublic(point)
	}
	return given["d"], c.checkPair(given["d"], point)
}

func (c nistCurve) toJWK(material []byte, private bool) (members, error) {
	found, toPoint := members{}, c.readPublic
	if private {
		found["d"], toPoint = material, c.public
	}
	point, err := toPoint(material)
	if err != nil {
		return nil, err
	}
	found["x"], found["y"] = point[1:1+c.size()], point[1+c.size():]
	return found, nil
}

// signECDSA takes a curve's name, a private key, a hash's name and data. It returns r and s, joined.
func signECDSA(call *stdlib.Call) ([]byte, error) {
	c, err := nistCurveNamed(call.Bytes(0))
	if err != nil {
		return nil, err
	}
	key, err := ecdsa.ParseRawPrivateKey(c.curve, call.Bytes(1))
	if err != nil {
		return nil, err
	}
	_, hashed, err := sum(call.Run, call.Bytes(2), call.Bytes(3))
	if err != nil {
		return nil, err
	}
	r, s, err := ecdsa.Sign(rand.Reader, key, hashed)
	if err != nil {
		return nil, err
	}
	return c.join(r, s), nil
}

// verifyECDSA takes a curve's name, a public key, a hash's name, data and a signature.
func verifyECDSA(call *stdlib.Call) (bool, error) {
	c, err := nistCurveNamed(call.Bytes(0))
	if err != nil {
		return false, err
	}
	key, err := ecdsa.ParseUncompressedPublicKey(c.curve, call.Bytes(1))
	if err != nil {
		return false, err
	}
	_, hashed, err := sum(call.Run, call.Bytes(2), call.Bytes(3))
	signature := call.Bytes(4)
	if err != nil || len(signature) != 2*c.size() {
		return false, err
	}
	return ecdsa.Verify(key, hashed, new(big.Int).SetBytes(signature[:c.size()]), new(big.Int).SetBytes(signature[c.size():])), nil
}

// agree takes a curve's name, which may be X25519, a private key and a public one. It returns their shared secret.
func agree(call *stdlib.Call) ([]byte, error) {
	curve := ecdh.X25519()
	if call.Text(0) != "X25519" {
		c, err := nistCurveNamed(call.Bytes(0))
		if err != nil {
			return nil, err
		}
		curve = c.exchange
	}
	private, err := curve.NewPrivateKey(call.Bytes(1))
	if err != nil {
		return nil, err
	}
	public, err := curve.NewPublicKey(call.Bytes(2))
	if err != nil {
		return nil, err
	}
	shared, err := private.ECDH(public)
	if err != nil {
		return nil, errors.New("The public key has a small order, so the secret would be known to all")
	}
	return shared, nil
}
