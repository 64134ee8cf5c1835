package daemonproto

import (
	"math"
	"strings"
	"testing"
	"time"
)

func TestParseNamesWhatIsWrong(t *testing.T) {
	for text, want := range map[string]struct {
		code int
		part string
	}{
		"\xff":                                   {CodeParse, "not UTF-8"},
		`{"id":`:                                 {CodeParse, "not JSON"},
		`[{}]`:                                   {CodeMalformed, "batches"},
		`{"method":1}`:                           {CodeMalformed, `"method" in the message must be a string`},
		`{"method":"m"}`:                         {CodeMalformed, `lacks "jsonrpc"`},
		`{"jsonrpc":"2.0","id":1}`:               {CodeMalformed, "no method, result or error"},
		`{"jsonrpc":"2.0","id":{},"method":"m"}`: {CodeMalformed, "an id must be"},
	} {
		if _, problem := Parse([]byte(text)); problem == nil || problem.Code != want.code || !strings.Contains(problem.Message, want.part) {
			t.Errorf("%q: got %+v", text, problem)
		}
	}
}

func TestParseReadsWhatIsEncoded(t *testing.T) {
	request, problem := Parse(Request(7, "m", []string{"<a>"}))
	if problem != nil || string(request.ID) != "7" || request.Method != "m" || string(request.Params) != `["<a>"]` {
		t.Errorf("got %+v, %+v", request, problem)
	}
	response, problem := Parse(ErrorResponse(nil, Error{Code: CodeParse, Message: "no"}))
	if problem != nil || string(response.ID) != "null" || response.Error.Message != "no" {
		t.Errorf("got %+v, %+v", response, problem)
	}
}

func TestSalvageNeedsBothTheIDAndTheKind(t *testing.T) {
	for text, want := range map[string]struct {
		id         string
		isResponse bool
	}{
		`{"id":1,"method":"execute","params":{"code":"`: {"1", false},
		`{"id":"a","result":[[[`:                        {`"a"`, true},
		`{"id":1,"jsonrpc":`:                            {},
		`{"id":1,"method":"m","result":1}`:              {},
		`{"id":true,"method":"m"}`:                      {},
		`{"params":{"id":1},"method":`:                  {},
	} {
		if id, isResponse := Salvage([]byte(text)); string(id) != want.id || isResponse != want.isResponse {
			t.Errorf("%s: got %s, %v", text, id, isResponse)
		}
	}
}

func TestDecodeRefusesWhatItWouldDrop(t *testing.T) {
	for text, want := range map[string]string{
		`{"cod":"1"}`:    `unknown field "cod"`,
		`{"code":1}`:     `"code" in params must be a string`,
		`{"code":"1"}{}`: "more after its end",
		`{"providers":[` + strings.Repeat("{},", maxItems+1) + `{}]}`: "more than 100000",
	} {
		if err := Decode("params", []byte(text), &Execute{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v", text, err)
		}
	}
}

func TestMillisNeverWrapOrBecomeTheDefault(t *testing.T) {
	for millis, want := range map[Millis]time.Duration{0: 0, 1.5: 1500 * time.Microsecond, 1e-9: 1, -1e-9: -1, math.MaxFloat64: 1 << 62} {
		if got := millis.Duration(); got != want {
			t.Errorf("%v ms is %d ns", millis, got)
		}
	}
}
