package names

import (
	"slices"
	"strings"
	"testing"
)

func TestIdentifier(t *testing.T) {
	for name, want := range map[string]string{
		"list-orders": "list_orders", "a.b c": "a_b_c", "3d": "_3d", "delete": "delete_", "int": "int_", "é!": "é", "repos/get": "repos_get", "a::_b": "a_b", "٣x": "_٣x", "a\u3164b": "a_b", "$ok": "$ok",
	} {
		if got := Identifier(name); got != want || !IsIdentifier(got) {
			t.Errorf("%q became %q, not %q", name, got, want)
		}
	}
}

func TestWhatAProviderMayBeCalled(t *testing.T) {
	for name, allowed := range map[string]bool{
		"crm": true, "fetch": true, "int": true, "class": false, "console": false, "__codemode_x": false, "": false, "1a": false, "a-b": false,
	} {
		if got := IsIdentifier(name) && !Reserved(name); got != allowed {
			t.Errorf("%q: allowed is %v", name, got)
		}
	}
}

func TestMembersKeepNamesThatWouldCollide(t *testing.T) {
	got := Members([]string{"a-b", "a.b", "c-d", "then!"})
	if want := []string{"a-b", "a.b", "c_d", "then!"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestSuggest(t *testing.T) {
	if got := Suggest("dry_run", []string{"something else", "dry", "dryRun", "drain"}); !strings.HasPrefix(got, `. Nearest: "dryRun", `) || strings.Contains(got, "else") {
		t.Errorf("got %s", got)
	}
	if got := Suggest("a", nil); got != "" {
		t.Errorf("with no names: %s", got)
	}
}

func TestCutEndsBetweenCharacters(t *testing.T) {
	for n, want := range []string{"", "a", "a", "a", "a€", "a€"} {
		if got := Cut("a€", n); got != want {
			t.Errorf("%d bytes: got %q", n, got)
		}
	}
	if got := Shorten(strings.Repeat("€", 100)); got != strings.Repeat("€", longestShown/3)+"…" {
		t.Errorf("got %q", got)
	}
}
