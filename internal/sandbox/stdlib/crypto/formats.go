package crypto

import (
	"bytes"
	"crypto/ecdh"
	"crypto/elliptic"
	"encoding/asn1"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/sandbox/stdlib"
)

// A family is one kind of key pair. The guest holds each half as "material", in a form that the family chooses, except
// that a public key's is what SPKI carries. crypto/x509 is not used because it works on a key before anyone can look
// at its size, and reads no compressed point.
type family interface {
	identifier() algorithmIdentifier

	// generate returns a private key. The call's arguments after the first are the family's own.
	generate(call *stdlib.Call) ([]byte, error)
	public(private []byte) ([]byte, error)

	// readPublic checks what SPKI carries, and readPrivate what PKCS #8 does. They return material.
	readPublic(data []byte) ([]byte, error)
	readPrivate(data []byte) ([]byte, error)
	writePrivate(private []byte) ([]byte, error)

	fromJWK(given members, private bool) ([]byte, error)
	toJWK(material []byte, private bool) (members, error)
}

// members are those of a JWK that hold bytes.
type members map[string][]byte

func (m members) require(names ...string) error {
	for _, name := range names {
		if len(m[name]) == 0 {
			return fmt.Errorf("The JWK has no %q", name)
		}
	}
	return nil
}

func familyNamed(name []byte) (family, error) {
	switch string(name) {
	case "RSA":
		return rsaFamily{}, nil
	case "P-256":
		return nistCurve{elliptic.P256(), ecdh.P256(), asn1.ObjectIdentifier{1, 2, 840, 10045, 3, 1, 7}}, nil
	case "P-384":
		return nistCurve{elliptic.P384(), ecdh.P384(), asn1.ObjectIdentifier{1, 3, 132, 0, 34}}, nil
	case "P-521":
		return nistCurve{elliptic.P521(), ecdh.P521(), asn1.ObjectIdentifier{1, 3, 132, 0, 35}}, nil
	case "Ed25519":
		return curve25519{signs: true}, nil
	case "X25519":
		return curve25519{}, nil
	}
	return nil, unsupported("There is no curve named %.40q", name)
}

type algorithmIdentifier struct {
	Algorithm  asn1.ObjectIdentifier
	Parameters asn1.RawValue `asn1:"optional"`
}

// matches takes absent parameters and null ones for the same.
func (a algorithmIdentifier) matches(b algorithmIdentifier) bool {
	return a.Algorithm.Equal(b.Algorithm) && bytes.Equal(a.Parameters.Bytes, b.Parameters.Bytes)
}

type spki struct {
	Algorithm algorithmIdentifier
	Key       asn1.BitString
}

type pkcs8 struct {
	Version   int
	Algorithm algorithmIdentifier
	Key       []byte
}

// longestKey bounds an encoded key, and each member of a JWK, in bytes.
const longestKey = 16 << 10

var (
	errKeyTooLong = fmt.Errorf("The key is over the limit of %d bytes", longestKey)
	errMismatch   = errors.New("The public key does not belong to the private key")
)

// parse reads one DER value, with nothing after it.
func parse(data []byte, into any, what string) error {
	if len(data) > longestKey {
		return errKeyTooLong
	}
	if rest, err := asn1.Unmarshal(data, into); err == nil && len(rest) == 0 {
		return nil
	}
	if bytes.Contains(data, []byte("-----BEGIN")) {
		return errors.New("The key is in PEM. Pass the bytes that the base64 between its first and last lines spells")
	}
	return fmt.Errorf("The data is not a valid %s", what)
}

func bitString(data []byte) asn1.BitString {
	return asn1.BitString{Bytes: data, BitLength: 8 * len(data)}
}

// generate takes a family's name and its parameters, and returns a private key.
func generate(call *stdlib.Call) ([]byte, error) {
	f, err := familyNamed(call.Bytes(0))
	if err != nil {
		return nil, err
	}
	return f.generate(call)
}

// publicHalf takes a family's name and a private key.
func publicHalf(call *stdlib.Call) ([]byte, error) {
	f, err := familyNamed(call.Bytes(0))
	if err != nil {
		return nil, err
	}
	return f.public(call.Bytes(1))
}

// importKey takes a family's name, "raw", "spki" or "pkcs8", and data. It returns material.
func importKey(call *stdlib.Call) ([]byte, error) {
	f, err := familyNamed(call.Bytes(0))
	if err != nil {
		return nil, err
	}
	var found algorithmIdentifier
	read, data := f.readPublic, call.Bytes(2)
	switch call.Text(1) {
	case "spki":
		var info spki
		err = parse(data, &info, "SPKI public key")
		if err == nil && info.Key.BitLength%8 != 0 {
			err = errors.New("The public key is not a whole number of bytes")
		}
		found, data = info.Algorithm, info.Key.Bytes
	case "pkcs8":
		var info pkcs8
		err = parse(data, &info, "PKCS #8 private key")
		if err == nil && info.Version != 0 && info.Version != 1 {
			err = errors.New("The version of PKCS #8 is unknown")
		}
		found, data, read = info.Algorithm, info.Key, f.readPrivate
	default:
		return read(data)
	}
	if err != nil {
		return nil, err
	}
	if !found.matches(f.identifier()) {
		return nil, fmt.Errorf("The key is not for %s", call.Bytes(0))
	}
	return read(data)
}

// exportKey takes a family's name, material and whether it is private. It returns PKCS #8 or SPKI.
func exportKey(call *stdlib.Call) ([]byte, error) {
	f, err := familyNamed(call.Bytes(0))
	if err != nil {
		return nil, err
	}
	if !call.Bool(2) {
		return asn1.Marshal(spki{f.identifier(), bitString(call.Bytes(1))})
	}
	key, err := f.writePrivate(call.Bytes(1))
	if err != nil {
		return nil, err
	}
	return asn1.Marshal(pkcs8{0, f.identifier(), key})
}

func decodeMember(name string, text []byte) ([]byte, error) {
	data, err := base64.RawURLEncoding.AppendDecode(nil, text)
	if err != nil || bytes.ContainsAny(text, "\r\n") {
		return nil, fmt.Errorf("The JWK's %.20q is not base64url without padding", name)
	}
	return data, nil
}

// member takes the name and the text of a JWK's member, and returns its bytes.
func member(call *stdlib.Call) ([]byte, error) { return decodeMember(call.Text(0), call.Bytes(1)) }

// importJWK takes a family's name, whether the key is private, and then the name and the text of each member.
func importJWK(call *stdlib.Call) ([]byte, error) {
	f, err := familyNamed(call.Bytes(0))
	if err != nil {
		return nil, err
	}
	given := members{}
	for i := 2; i < len(call.Args); i += 2 {
		if len(call.Bytes(i+1)) > longestKey {
			return nil, errKeyTooLong
		}
		given[call.Text(i)], err = decodeMember(call.Text(i), call.Bytes(i+1))
		if err != nil {
			return nil, err
		}
	}
	return f.fromJWK(given, call.Bool(1))
}

// exportJWK takes what exportKey does, and returns the members as JSON.
func exportJWK(call *stdlib.Call) (engine.Value, error) {
	f, err := familyNamed(call.Bytes(0))
	if err != nil {
		return engine.Value{}, err
	}
	found, err := f.toJWK(call.Bytes(1), call.Bool(2))
	if err != nil {
		return engine.Value{}, err
	}
	texts := map[string]string{}
	for name, data := range found {
		texts[name] = base64.RawURLEncoding.EncodeToString(data)
	}
	result, err := json.Marshal(texts)
	return engine.TextOf(result), err
}
