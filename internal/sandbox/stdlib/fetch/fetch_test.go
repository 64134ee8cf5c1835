package fetch

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/codemode/codemode/internal/sandbox/stdlib"
)

func jumble(random *rand.Rand, pieces ...string) string {
	var text strings.Builder
	for range random.IntN(12) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

const field = "--b\r\nContent-Disposition: form-data; name="

func TestAnyFormIsRefusedOrIndexedWithinItself(t *testing.T) {
	random, run, indexed := rand.New(rand.NewPCG(1, 2)), &stdlib.Run{Payload: 1 << 20, Stopped: func() bool { return false }}, 0
	for range 20000 {
		body := field + jumble(random, field, "\r\n", "\r\n\r\n", "--b", "--", `"`, `\`, "%0", "a", "\xff", "\x00", "; filename=") + "\r\n--b--"
		index, err := indexParts(run, []byte(body), "b")
		if err != nil {
			continue
		}
		var parts [][]any
		if err := json.Unmarshal(index, &parts); err != nil {
			t.Fatalf("%q: %s: %v", body, index, err)
		}
		for _, part := range parts {
			if indexed++; len(part) > 2 && (part[1].(float64) > part[2].(float64) || int(part[2].(float64)) > len(body)) {
				t.Fatalf("%q: %s", body, index)
			}
		}
	}
	if indexed < 1000 {
		t.Errorf("only %d parts were indexed", indexed)
	}
}

func TestAStoppedRunParsesNoForm(t *testing.T) {
	for _, stopped := range []bool{false, true} {
		run := &stdlib.Run{Payload: 1 << 20, Stopped: func() bool { return stopped }}
		if _, err := indexParts(run, []byte(field+"a\r\n\r\n1\r\n--b--"), "b"); (err != nil) != stopped {
			t.Errorf("stopped %t: %v", stopped, err)
		}
	}
}

func TestAMIMETypeReadsBackAsItWasWritten(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 20000 {
		header := "A/b;" + jumble(random, ";", "=", `"`, `\`, ",", " ", "x", "Y=", "é", "€", "a/b", "charset=")
		if once := extractMIME(header).String(); extractMIME(once).String() != once {
			t.Fatalf("%q is %q, and then %q", header, once, extractMIME(once))
		}
	}
}
