package alike

import (
	"encoding/base64"
	"math/rand/v2"
	"testing"
)

func TestRandomKeysAreTokensAndNamesAreNot(t *testing.T) {
	random, key := rand.NewChaCha8([32]byte{}), make([]byte, 32)
	for range 5000 {
		_, _ = random.Read(key)
		if text := base64.RawURLEncoding.EncodeToString(key); tokensIn([]byte(text)) == nil {
			t.Errorf("%s does not pass for random", text)
		}
	}
	for _, text := range []string{"src/components/OrderList/index", "AbstractSingletonProxyFactoryBean", "quarterly-report-for-the-board"} {
		if isScrambled([]byte(text)) {
			t.Errorf("%s passes for random", text)
		}
	}
}
