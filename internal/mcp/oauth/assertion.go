package mcpoauth

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"time"

	"github.com/codemode/codemode/internal/jsonx"
	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
)

var errUnusableKey = errors.New(`its "privateKeyFile" must have an unencrypted RSA or P-256 key, in PEM`)

// signAssertion returns the JWT by which a client proves itself to one issuer, once (RFC 7523).
func signAssertion(settings *mcpconfig.OAuth, issuer string) (string, error) {
	algorithm, sign, err := signerOf(settings.PrivateKey)
	if err != nil {
		return "", err
	}
	header := map[string]any{"alg": algorithm, "typ": "JWT"}
	if settings.KeyID != "" {
		header["kid"] = settings.KeyID
	}
	now := time.Now()
	claims := map[string]any{
		"iss": settings.ClientID,
		"sub": settings.ClientID,
		"aud": issuer,
		"jti": rand.Text(),
		"iat": now.Unix(),
		"exp": now.Add(2 * time.Minute).Unix(),
	}
	encode := base64.RawURLEncoding.EncodeToString
	signed := encode(jsonx.Marshal(header)) + "." + encode(jsonx.Marshal(claims))
	digest := sha256.Sum256([]byte(signed))
	signature, err := sign(digest[:])
	return signed + "." + encode(signature), err
}

func signerOf(keyPEM string) (algorithm string, sign func(digest []byte) ([]byte, error), err error) {
	switch key := parsePrivateKey(keyPEM).(type) {
	case *rsa.PrivateKey:
		return "RS256", func(digest []byte) ([]byte, error) { return rsa.SignPKCS1v15(nil, key, crypto.SHA256, digest) }, nil
	case *ecdsa.PrivateKey:
		if key.Curve == elliptic.P256() {
			return "ES256", func(digest []byte) ([]byte, error) { return signES256(key, digest) }, nil
		}
	}
	return "", nil, errUnusableKey
}

// signES256 writes the two numbers side by side, as JWS has them.
func signES256(key *ecdsa.PrivateKey, digest []byte) ([]byte, error) {
	const width = 32
	r, s, err := ecdsa.Sign(rand.Reader, key, digest)
	if err != nil {
		return nil, err
	}
	return append(r.FillBytes(make([]byte, width)), s.FillBytes(make([]byte, width))...), nil
}

// parsePrivateKey returns the first key in the text, which may have certificates or parameters too, or nil.
func parsePrivateKey(text string) (key any) {
	block, rest := pem.Decode([]byte(text))
	if block == nil {
		return nil
	}
	var err error
	switch block.Type {
	case "PRIVATE KEY":
		key, err = x509.ParsePKCS8PrivateKey(block.Bytes)
	case "RSA PRIVATE KEY":
		key, err = x509.ParsePKCS1PrivateKey(block.Bytes)
	case "EC PRIVATE KEY":
		key, err = x509.ParseECPrivateKey(block.Bytes)
	default:
		return parsePrivateKey(string(rest))
	}
	if err != nil {
		return nil
	}
	return key
}
