package redact

import "testing"

func TestASecretIsHiddenInEachSpelling(t *testing.T) {
	secrets := Secrets{}
	secrets.Add(`a/b "c" d+e`, "<key>")
	secrets.Add(`a/b "c" d+e, and more`, "<longer>")
	secrets.Add("short", "<short>")
	secrets.AddEvenIfShort("pin", "<pin>")
	secrets.AddEvenIfShort("", "<nothing>")
	for text, want := range map[string]string{
		`it is a/b "c" d+e.`:         "it is <key>.",
		`a/b "c" d+e, and more`:      "<longer>",
		`?k=a%2Fb+%22c%22+d%2Be`:     "?k=<key>",
		`?k=a%2Fb%20%22c%22%20d%2Be`: "?k=<key>",
		`{"k":"a\/b \"c\" d+e"}`:     `{"k":"<key>"}`,
		"a short pin":                "a short <pin>",
	} {
		if got := secrets.Hide(text); got != want || string(secrets.HideBytes([]byte(text))) != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
