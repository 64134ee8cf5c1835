package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

func newShop(t *testing.T) *shop {
	s, err := openShop(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.close)
	return s
}

func inOrder(t *testing.T, transcript string, parts ...string) {
	t.Helper()
	rest := transcript
	for _, part := range parts {
		_, after, found := strings.Cut(rest, part)
		if !found {
			t.Fatalf("there is no %s in its place in:\n%s", part, transcript)
		}
		rest = after
	}
}

func TestTheScriptedConversation(t *testing.T) {
	for answer, want := range map[string]struct{ result, customers string }{
		"y\n": {`{"name":"Test account","balance":0}`, "[map[all:Acme 5,Globex 15]]"},
		"n\n": {`"Approval was denied`, "[map[all:Acme 5,Globex 15,Test account 0]]"},
	} {
		s := newShop(t)
		var transcript strings.Builder
		if err := runScript(t.Context(), s, answer, &transcript); err != nil {
			t.Fatal(err)
		}
		inOrder(t, transcript.String(),
			"model calls search", "shop.add_credit({ customerId, amount })",
			`"kind":"throw"`, `→ {\"name\":\"Globex\",\"balance\":15}`, `"shop.query":"{ id: number }[]"`, "retryOf",
			"Allow shop.delete_customer with this input?\n{\"customerId\":3}", "not made again: 2", "model: The result is "+want.result,
			"user: What are", `model: The result is "Acme: 5, Globex: 15"`)
		customers, err := s.query(t.Context(), queryInput{`SELECT group_concat(name || ' ' || balance) AS "all" FROM customers`})
		if fmt.Sprint(customers) != want.customers {
			t.Errorf("after %q the customers are %v, %v", answer, customers, err)
		}
	}
}

func TestWithNoKeyItRunsTheScript(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "")
	var transcript strings.Builder
	if err := start(t.Context(), &transcript); err != nil {
		t.Fatal(err)
	}
	inOrder(t, transcript.String(), "Test account", "Acme: 5, Globex: 15")
}

func TestAQueryCannotWrite(t *testing.T) {
	s := newShop(t)
	for _, statement := range []string{"DELETE FROM customers RETURNING id", "SELECT 1); DELETE FROM customers; SELECT (1", "ATTACH ':memory:' AS other"} {
		if rows, err := s.query(t.Context(), queryInput{statement}); err == nil {
			t.Errorf("%s gave %v", statement, rows)
		}
	}
}

func TestUnderTwentyLinesConcernCodemode(t *testing.T) {
	source, err := os.ReadFile("main.go")
	if err != nil {
		t.Fatal(err)
	}
	lines := regexp.MustCompile(`(?m)^.*\b(codemode|toolkit|pool|kit|executor|query|remove|output|tool)\.[A-Z].*$`).FindAll(source, -1)
	if len(lines) == 0 || len(lines) >= 20 {
		t.Errorf("there are %d", len(lines))
	}
}
