package weburl

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func randomText(random *rand.Rand, pieces string) string {
	choices := strings.Split(pieces, ",")
	var text strings.Builder
	for range random.IntN(9) {
		text.WriteString(choices[random.IntN(len(choices))])
	}
	return text.String()
}

// The guest keeps a URL as lines of ASCII, and programs pass on its href.
func TestAParsedURLParsesToItself(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	bases := []string{"http://u:p@h:81/a/b?q#f", "file:///C:/a", "a://h", "a:/.//p", "a:opaque"}
	parsed := 0
	for range 20_000 {
		input := randomText(random, "http:,file:,a:,/,//,\\,?,#,@,:,.,..,%2e,c:, ,\n,a,1,0x,[::1],é,%,^")
		base, _ := Parse(bases[random.IntN(len(bases))], nil)
		u, err := Parse(input, base)
		if err != nil {
			continue
		}
		parsed++
		href := u.Head() + u.Path + u.Query + u.Fragment
		if again, err := Parse(href, nil); err != nil || *again != *u || controlSet.escape(href) != href {
			t.Fatalf("%q against %+v is %+v, and then %+v (%v)", input, base, u, again, err)
		}
	}
	if parsed < 10_000 {
		t.Errorf("only %d parsed", parsed)
	}
}
