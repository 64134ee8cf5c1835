package toolkit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/toolkit/excerpt"
)

// advise returns the sentences that tell the model what to do next.
func (a *attempt) advise(ctx context.Context, result codemode.Result, fault *codemode.Fault) (notes []string) {
	switch {
	case fault == nil && isPaused(result):
		notes = append(notes, a.adviseOnPause(result.RunID))
	case fault == nil && result.Error != nil && result.Error.Kind == codemode.KindRepeat:
		notes = append(notes, a.adviseOnRepeat(ctx, result.Error.EarlierRun))
	case fault != nil || result.Error != nil:
		notes = append(notes, a.adviseOnRetry(result, fault), a.adviseOnSession(ctx, result.Error, fault))
	default:
		notes = append(notes, a.adviseOnNoValue(result), adviseOnLost(result.Lost), adviseOnReuse(result.Calls))
	}
	if a.isStranger(ctx) && a.run.unique != a.run.session {
		notes = append(notes, "To use this program's variables, pass the session "+jsonx.Format(a.run.unique)+". Any other name starts empty.")
	}
	return slices.DeleteFunc(notes, func(note string) bool { return note == "" })
}

func (a *attempt) adviseOnPause(runID string) string {
	how := "Tell them what is pending."
	if a.config.HowToApprove != nil {
		how = a.config.HowToApprove(runID)
	}
	return "The run is paused, and the pending calls have not been sent. Only a person can approve them. " + how +
		" Once they have decided, call `resume` with runId " + jsonx.Format(runID) + ". Do not run the program again."
}

func (a *attempt) adviseOnRetry(result codemode.Result, fault *codemode.Fault) string {
	writes := a.countWrites(result.Calls)
	mayHaveWritten := fault != nil && fault.CallsDispatched > 0 && len(result.Calls) == 0 // its record was lost with a connection
	if writes == 0 && !mayHaveWritten {
		return ""
	}
	if result.RunID == "" {
		return "Writes were made before the failure. Leave them out when you retry, or they are made twice."
	}
	note := "To retry without repeating this run's writes, call `execute` with the whole mended program and retryOf " + jsonx.Format(result.RunID) +
		": a write with the same arguments then returns its recorded reply."
	isUnknown := func(call codemode.CallRecord) bool { return a.isWrite(call) && call.Outcome == codemode.OutcomeUnknown }
	if slices.ContainsFunc(result.Calls, isUnknown) {
		note += " One of unknown outcome throws instead, so check whether it took effect."
	}
	if slices.ContainsFunc(result.Calls, func(call codemode.CallRecord) bool { return call.Outcome == codemode.OutcomeReused }) {
		note += " If the fault is in the old reply of one of reusedCalls, give repeatWrites in place of retryOf, and leave out the writes that are done."
	}
	return note
}

func (a *attempt) adviseOnRepeat(ctx context.Context, earlierRun string) string {
	if a.jobs.isAwaited(runKey{codemode.Identity(ctx), earlierRun}) {
		return "First call `resume` with runId " + jsonx.Format(earlierRun) + " for that run's result, or with cancel: true as well to stop it."
	}
	return fmt.Sprintf("Call `execute` again, and say which you mean. With retryOf %[1]s, the writes of that run are not made again: one with the same "+
		"arguments returns its recorded reply. With repeatWrites %[1]s, every write of your program is sent, so use that only for new work, "+
		"or if they are meant to be made twice.", jsonx.Format(earlierRun))
}

func adviseOnLost(lost []string) string {
	if len(lost) == 0 {
		return ""
	}
	return "JSON shows these as null: " + jsonx.Format(excerpt.Text(strings.Join(lost, ", "), 300)) + ". A missing key or a division by zero may be the cause."
}

func adviseOnReuse(calls []codemode.CallRecord) string {
	reused := 0
	for _, call := range calls {
		if call.Outcome == codemode.OutcomeReused {
			reused++
		}
	}
	if reused == 0 {
		return ""
	}
	return fmt.Sprintf("Writes answered from the earlier run, and not made again: %d.", reused)
}

func (a *attempt) adviseOnNoValue(result codemode.Result) string {
	code := a.run.source()
	const noValue = "The program succeeded, and returned no value"
	endsInBlock := strings.HasSuffix(strings.TrimRight(code, "; \t\r\n"), "}")
	switch {
	case result.Value != nil || len(result.Logs) > 0 && !endsInBlock:
		return ""
	case a.countWrites(result.Calls) > 0:
		return noValue + ". Its writes were made, so do not run it again: completedCalls has their replies."
	case len(result.Calls) == 0 && strings.TrimSpace(patterns().comment.ReplaceAllString(code, "")) == "":
		return noValue + ": it is empty. Write statements, and `return` the answer."
	case endsInBlock:
		return noValue + ". A final `try`, `if`, loop or declaration has none: use `return` for the answer."
	case strings.Contains(code, "return"):
		return noValue + ": what it returned is undefined, or no `return` was reached."
	}
	return noValue + ": its last expression is undefined, or it does not end in one. Use `return` for the answer."
}

// checkCode refuses a program that is only the text of another, which would succeed with that text as its value.
func checkCode(code string) error {
	p := patterns()
	code = strings.TrimSuffix(strings.TrimSpace(code), ";")
	if code == "" {
		return nil
	}
	var wrapper map[string]json.RawMessage
	isWrapper := json.Unmarshal([]byte(code), &wrapper) == nil && strings.HasPrefix(string(wrapper["code"]), `"`)
	for key := range wrapper {
		isWrapper = isWrapper && (key == "code" || key == "session" || key == "retryOf")
	}
	if isWrapper || p.wrapper.MatchString(code) && p.program.MatchString(code) {
		return errors.New(`code is itself an object with a "code", so the arguments were wrapped twice, and nothing was run. Pass the program's text as code`)
	}
	if isOneString(code) && p.program.MatchString(code) {
		return errors.New("code is a program in quotes, which is only a string, so nothing was run. Pass its text without the quotes")
	}
	return nil
}

// isOneString reports whether code is a single string literal.
func isOneString(code string) bool {
	quote := code[0]
	if !strings.ContainsRune("\"'`", rune(quote)) || quote == '`' && strings.Contains(code, "${") {
		return false
	}
	for i := 1; i < len(code); i++ {
		switch code[i] {
		case '\\':
			i++
		case quote:
			return i == len(code)-1
		}
	}
	return false
}

// A history has the names that a conversation's latest programs declared, each with its session. It serves only a hint, so
// patterns do in place of a parser.
type history = lru.Cache[string, string]

func (a *attempt) historyOf(ctx context.Context) *history {
	const maxNames = 500
	key := runKey{codemode.Identity(ctx), fmt.Sprintf("%q", []string{codemode.Conversation(ctx), a.run.scope})}
	declared, isKept := a.history.Get(key)
	if !isKept {
		declared, _ = lru.New[string, string](maxNames) // fails only for a size below 1
	}
	if !isKept && !a.isStranger(ctx) {
		a.history.Add(key, declared)
	}
	return declared
}

func (a *attempt) remember(ctx context.Context) {
	const maxScanned, maxDeclarations, maxName = 64 << 10, 200, 64
	p, declared := patterns(), a.historyOf(ctx)
	for _, declaration := range p.declaration.FindAllStringSubmatch(names.Cut(a.run.source(), maxScanned), maxDeclarations) {
		for _, name := range p.identifier.FindAllString(declaration[1], maxDeclarations) {
			declared.Add(strings.Clone(names.Cut(name, maxName)), names.Shorten(a.run.session))
		}
	}
}

func (a *attempt) adviseOnSession(ctx context.Context, failure *codemode.Error, fault *codemode.Fault) string {
	if fault != nil && fault.Code == codemode.FaultSessionExpired {
		return "What the session held is gone. Start again under another session name."
	}
	if failure == nil || failure.Name != "ReferenceError" {
		return ""
	}
	match := patterns().undefined.FindStringSubmatch(failure.Message)
	if match == nil {
		return ""
	}
	name := match[1]
	session, wasDeclared := a.historyOf(ctx).Get(name)
	switch {
	case !wasDeclared || session == a.run.session && session+a.run.scope != "":
		return ""
	case !a.hasSessions():
		return fmt.Sprintf("`%s` is from an earlier program, and nothing is kept between programs: compute it again.", name)
	case session == "" && a.run.scope != "":
		return fmt.Sprintf("`%s` is from an earlier program that named no session. Leave `session` out to use it.", name)
	case session != "":
		return fmt.Sprintf("`%s` is from an earlier program of the session %s. Pass that as `session` to use it.", name, jsonx.Format(session))
	}
	return fmt.Sprintf("`%s` is from an earlier program that had no session, so it was not kept. Compute it again, and give "+
		"programs the same `session` to share their top-level names.", name)
}

type sourcePatterns struct {
	comment, wrapper, program, declaration, identifier, undefined *regexp.Regexp
}

// patterns are compiled when first needed, since a worker runs the initializers of all that is linked.
var patterns = sync.OnceValue(func() sourcePatterns {
	const identifier = `[\pL_$][\pL\pM\pN_$]*`
	return sourcePatterns{
		comment:     regexp.MustCompile(`(?s)//[^\n]*|/\*.*?\*/`),
		wrapper:     regexp.MustCompile("(?s)^\\{\\s*[\"']?code[\"']?\\s*:\\s*[\"'`].*\\}$"),
		program:     regexp.MustCompile(`\b(await|return)\s|\b(const|let|var) \S+ ?=|=>|\w\(.*\)|\d ?[+*] ?\d`),
		declaration: regexp.MustCompile(`(?:\b(?:const|let|var|function|class)\b\s*|\bglobalThis\.)(` + identifier + `|[{\[][^=;]{0,500})`),
		identifier:  regexp.MustCompile(identifier),
		undefined:   regexp.MustCompile(`^'?(` + identifier + `)'? is not defined`),
	}
})
