package mcpoauth

import (
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
)

var errUnusableKey = errors.New(`its "privateKeyFile" must have an unencrypted RSA or P-256 key, in PEM`)

// signAssertion returns the JWT by which a client proves itself to one issuer, once (RFC 7523).
func signAssertion(settings *mcpconfig.OAuth, issuer string) (string, error) {
	method, key, err := signingKey(settings.PrivateKey)
	if err != nil {
		return "", err
	}
	now := time.Now()
	token := jwt.NewWithClaims(method, jwt.MapClaims{
		"iss": settings.ClientID,
		"sub": settings.ClientID,
		"aud": issuer,
		"jti": rand.Text(),
		"iat": now.Unix(),
		"exp": now.Add(2 * time.Minute).Unix(),
	})
	if settings.KeyID != "" {
		token.Header["kid"] = settings.KeyID
	}
	return token.SignedString(key)
}

// signingKey returns the first key in a PEM text, which may have certificates or parameters too.
func signingKey(text string) (jwt.SigningMethod, any, error) {
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if !strings.HasSuffix(block.Type, "PRIVATE KEY") {
			continue
		}
		alone := pem.EncodeToMemory(block)
		if key, err := jwt.ParseRSAPrivateKeyFromPEM(alone); err == nil {
			return jwt.SigningMethodRS256, key, nil
		}
		if key, err := jwt.ParseECPrivateKeyFromPEM(alone); err == nil && key.Curve == elliptic.P256() {
			return jwt.SigningMethodES256, key, nil
		}
	}
	return nil, nil, errUnusableKey
}
