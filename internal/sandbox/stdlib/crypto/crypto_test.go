package crypto

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/sandbox/stdlib"
)

// serve calls a helper without Call.Serve, so that a panic fails the test.
func serve(stopped bool, name string, args ...any) ([]byte, error) {
	call := &stdlib.Call{Run: &stdlib.Run{Payload: 1 << 20, Memory: 1 << 20, RandomBytes: 64, Stopped: func() bool { return stopped }}}
	for _, arg := range args {
		switch arg := arg.(type) {
		case string:
			call.Args = append(call.Args, engine.StringOf(arg))
		case []byte:
			call.Args = append(call.Args, engine.BytesOf(arg))
		case int:
			call.Args = append(call.Args, engine.NumberOf(arg))
		case bool:
			call.Args = append(call.Args, engine.BooleanOf(arg))
		}
	}
	result, err := stdlib.Find([]byte("crypto." + name))(call)
	return result.Data, err
}

func must(t *testing.T, name string, args ...any) []byte {
	t.Helper()
	data, err := serve(false, name, args...)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return data
}

func TestLongWorkAsksWhetherToStop(t *testing.T) {
	key, data := make([]byte, 16), make([]byte, 64)
	for name, args := range map[string][]any{
		"digest":   {"SHA-256", data},
		"hmac":     {"SHA-256", key, data},
		"update":   {"MD5", must(t, "begin", "MD5"), data},
		"pbkdf2":   {"SHA-256", key, "", 1, 32},
		"cbc":      {true, key, data, key},
		"ctr":      {true, key, data, key, 64},
		"kw":       {true, key, data},
		"random":   {8},
		"generate": {"RSA", 2048, []byte{3}},
	} {
		if _, err := serve(true, name, args...); !errors.Is(err, errStopped) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestPBKDF2AgreesWithGo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		password, salt := string(make([]byte, random.IntN(100)))+"p", make([]byte, random.IntN(100))
		rounds, n := 1+random.IntN(2100), 1+random.IntN(100)
		want, _ := pbkdf2.Key(sha256.New, password, salt, rounds, n)
		if got := must(t, "pbkdf2", "SHA-256", password, salt, rounds, n); !slices.Equal(got, want) {
			t.Fatalf("%d rounds and %d bytes: got %x, want %x", rounds, n, got, want)
		}
	}
}

// A damaged key is refused, or else is still a key that can be exported and imported.
func TestDamagedKeys(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, name := range []string{"RSA", "P-256", "P-521", "Ed25519", "X25519"} {
		private := must(t, "generate", name, 1024, []byte{1, 0, 1})
		for format, material := range map[string][]byte{"pkcs8": private, "spki": must(t, "public", name, private)} {
			whole := must(t, "export", name, material, format == "pkcs8")
			if got := must(t, "import", name, format, whole); !slices.Equal(got, material) {
				t.Errorf("%s as %s came back changed", name, format)
			}
			for _, data := range [][]byte{nil, whole[:len(whole)-1], slices.Concat(whole, []byte{0})} {
				if _, err := serve(false, "import", name, format, data); err == nil {
					t.Errorf("%s as %s: %d bytes of %d were accepted", name, format, len(data), len(whole))
				}
			}
			for range 200 {
				damaged := slices.Clone(whole)
				damaged[random.IntN(len(damaged))] ^= 1 << random.IntN(8)
				if key, err := serve(false, "import", name, format, damaged); err == nil {
					must(t, "import", name, format, must(t, "export", name, key, format == "pkcs8"))
					must(t, "exportJWK", name, key, format == "pkcs8")
				}
			}
		}
	}
}

func TestWeakPoints(t *testing.T) {
	for point, want := range map[string]bool{
		"0100000000000000000000000000000000000000000000000000000000000000": true, // order 1
		"ecffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f": true, // 2
		"0000000000000000000000000000000000000000000000000000000000000080": true, // 4
		"c7176a703d4dd84fba3c0b760d10670f2a2053fa2c39ccc64ec7fd7792ac037a": true, // 8
		"26e8958fc2b227b045c3f489f2ef98f0d5dfac05d3c63339b13802886d53fc85": true, // 8
		"f0ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f": true, // y is not reduced
		"5866666666666666666666666666666666666666666666666666666666666666": false,
	} {
		if data, _ := hex.DecodeString(point); isWeak(data) != want {
			t.Errorf("%s: want %v", point, want)
		}
	}
}
