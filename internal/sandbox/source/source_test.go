package source

import (
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// FuzzPrepare wants no text to panic, and every position to be in the text.
func FuzzPrepare(f *testing.F) {
	for _, seed := range []string{
		"```ts\nimport a, { type B, c as d } from 'm'\nexport default class {}\n```", "export * as a from 'm'; export { b }; let b", "a\n/x/g.test(`${1}`)",
		"export const { a, ...b } = f<T>(1)", "function f() {}\nasync function* g() {}", "using a = b; a", "@a class B {}", "import(", "\uFEFF#!x\r\n“", "```", "export",
	} {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, text string, isModule bool) {
		role := Program
		if isModule {
			role = Module
		}
		if len(text)%2 == 1 && !isModule {
			role = Session
		}
		unit, mistake := Prepare(text, role, Options{Nesting: 50, QuickJS: true, LiveImports: len(text)%3 == 0})
		if mistake == nil {
			mistake = &Error{Message: "none"}
			mistake.Line, mistake.Column = unit.Position(len(unit.Script) / 2)
		}
		if lines := 1 + strings.Count(text, "\n") + strings.Count(text, "\r"); mistake.Message == "" || mistake.Line < 1 || mistake.Line > lines || mistake.Column < 1 {
			t.Fatalf("%q: %+v", text, mistake)
		}
	})
}

func TestPositionsSurviveEveryLineEnding(t *testing.T) {
	for _, ending := range []string{"\n", "\r\n", "\r"} {
		for _, declaration := range []string{"let a = '😀'", "let a: string = '😀'"} {
			text := strings.Join([]string{"\uFEFF```js", "import {", "b } from 'm'", declaration, "a; '😀'; target(b)", "```"}, ending)
			unit, mistake := Prepare(text, Program, Options{Nesting: 50})
			if mistake != nil {
				t.Fatalf("%q: %v", text, mistake)
			}
			if line, column := unit.Position(strings.Index(unit.Script, "target")); line != 5 || column != 10 {
				t.Errorf("%q: %d:%d", text, line, column)
			}
		}
	}
}

// Neither engine has syntax that package syntax lacks, so made-up syntax stands in for what a later one may have.
func TestATextThatCannotBeReadIsLeftToTheEngine(t *testing.T) {
	const text = "return 1 |> f(%)"
	unit, mistake := Prepare(text, Program, Options{Nesting: 50})
	if mistake != nil || !strings.Contains(unit.Script, text) {
		t.Fatalf("got %+v, %v", unit, mistake)
	}
	if refusal := unit.Refusal("the engine's words", 0); refusal.Message != `Unexpected ">"` || refusal.Column != 11 {
		t.Errorf("if the engine refuses it too: %v", refusal)
	}
}

// The programs of proof/cases, cut up and joined again, are far likelier than random bytes to reach a rare edit.
func TestDamagedProgramsNeverPanic(t *testing.T) {
	var programs [][]string
	words := regexp.MustCompile(`\w+|\s+|.`)
	for _, name := range []string{"typescript.txt", "language.txt", "hints.txt", "modules.txt", "sessions.turns"} {
		text, err := os.ReadFile("../../../proof/cases/testdata/" + name)
		if err != nil {
			t.Fatal(err)
		}
		for _, program := range regexp.MustCompile(`(?m)^(==|--) .*$`).Split(string(text), -1) {
			if len(program) > 20 {
				programs = append(programs, words.FindAllString(program, -1))
			}
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		program := slices.Clone(programs[random.IntN(len(programs))])
		for range 1 + random.IntN(2) {
			other := programs[random.IntN(len(programs))]
			from, at := random.IntN(len(other)), random.IntN(len(program)+1)
			removed := min([]int{0, 1, 2, len(program)}[random.IntN(4)], len(program)-at)
			program = slices.Replace(program, at, at+removed, other[from:min(from+random.IntN(4), len(other))]...)
		}
		text := strings.Join(program, "")
		func() {
			defer func() {
				if cause := recover(); cause != nil {
					t.Fatalf("%q: %v", text, cause)
				}
			}()
			unit, _ := Prepare(text, Role(random.IntN(3)), Options{Nesting: 50, QuickJS: true, LiveImports: random.IntN(2) == 0})
			if unit != nil {
				unit.Position(random.IntN(len(unit.Script)))
			}
		}()
	}
}
