package testbed

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/size"
	"github.com/codemode/codemode/pool"
)

// A Case is a program and what must hold of its run. In a file it is a line `== name [flags]`, the program's lines,
// and then a line for each expectation. Lines before the first case are a comment.
//
//	-- result JSON | undefined
//	-- error KIND [part of the message]
//	-- name NAME, -- line N, -- column N
//	-- log PART                   some log contains it
//	-- logs JSON                  the texts of all logs
//	-- calls N                    the tool calls dispatched
//	-- within MILLISECONDS
//	-- on ENGINE                  the case is for that engine alone
//	-- module NAME, and its source on the lines that follow
//
// The flags are the command's flags for limits.
type Case struct {
	File, Name, Code string
	Flags            []string
	Wants            [][2]string
}

// ReadCases reads the files that a pattern matches.
func ReadCases(tb testing.TB, pattern string) (cases []Case) {
	tb.Helper()
	paths, _ := filepath.Glob(pattern)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			tb.Fatal(err)
		}
		for _, block := range strings.Split("\n"+string(text), "\n== ")[1:] {
			head, rest, _ := strings.Cut(block, "\n")
			words := strings.Fields(head)
			parts := strings.Split(strings.TrimRight(rest, "\n"), "\n-- ") // the program, then its expectations
			c := Case{File: strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), Name: words[0], Flags: words[1:], Code: parts[0]}
			for _, part := range parts[1:] {
				what, value, _ := strings.Cut(part, " ")
				c.Wants = append(c.Wants, [2]string{what, value})
			}
			cases = append(cases, c)
		}
	}
	if len(cases) == 0 {
		tb.Fatalf("there are no cases in %s", pattern)
	}
	return cases
}

// Want returns the value of the case's first expectation of that sort.
func (c *Case) Want(what string) (value string, found bool) {
	i := slices.IndexFunc(c.Wants, func(want [2]string) bool { return want[0] == what })
	if i < 0 {
		return "", false
	}
	return c.Wants[i][1], true
}

// IsFor reports whether the case is to run on an engine.
func (c *Case) IsFor(engine pool.Engine) bool {
	only, limited := c.Want("on")
	return !limited || only == string(engine)
}

// Request returns the case's program with its limits, its modules and [Echo].
func (c *Case) Request(tb testing.TB) codemode.Request {
	tb.Helper()
	request := codemode.Request{Code: c.Code, Providers: []codemode.Provider{Echo}, Modules: map[string]string{}}
	l := &request.Limits
	limits := map[string]any{
		"--timeout": &l.Timeout, "--compute-timeout": &l.ComputeTimeout, "--drain": &l.Drain, "--grace": &l.Grace, "--memory": &l.Memory,
		"--max-payload": &l.Payload, "--max-console": &l.Console, "--max-nesting": &l.Nesting, "--max-calls": &l.Calls,
		"--max-calls-in-flight": &l.CallsInFlight, "--max-crypto-keys": &l.CryptoKeys, "--max-random-bytes": &l.RandomBytes,
	}
	for pair := range slices.Chunk(c.Flags, 2) {
		err := fmt.Errorf("unknown flag %s", pair[0])
		switch limit := limits[pair[0]].(type) {
		case *time.Duration:
			*limit, err = time.ParseDuration(pair[1])
		case *int64:
			*limit, err = size.Parse(pair[1])
		case *int:
			*limit, err = strconv.Atoi(pair[1])
		}
		if err != nil {
			tb.Fatal(err)
		}
	}
	for _, want := range c.Wants {
		if name, source, _ := strings.Cut(want[1], "\n"); want[0] == "module" {
			request.Modules[name] = source
		}
	}
	return request
}

// Check fails the test for each expectation that the result does not meet. Those that it does not know are the
// caller's to check, and must be among own.
func (c *Case) Check(tb testing.TB, result codemode.Result, own ...string) {
	tb.Helper()
	_, wantsResult := c.Want("result")
	if _, wantsError := c.Want("error"); !wantsResult && !wantsError {
		tb.Fatal("the case expects no ending")
	}
	for _, want := range c.Wants {
		if !slices.Contains(own, want[0]) && !holds(want[0], want[1], result) {
			tb.Errorf("wanted %s %.300s\ngot %s", want[0], want[1], Show(result))
		}
	}
}

// holds reports whether a result meets one expectation.
func holds(what, value string, result codemode.Result) bool {
	failure := result.Error
	if failure == nil {
		failure = &codemode.Error{}
	}
	switch what {
	case "result":
		return result.Error == nil && (value == "undefined" && result.Value == nil || SameJSON(result.Value, []byte(value)))
	case "error":
		kind, part, _ := strings.Cut(value, " ")
		return string(failure.Kind) == kind && strings.Contains(failure.Message, part) && result.Value == nil
	case "name":
		return failure.Name == value
	case "line":
		return strconv.Itoa(failure.Line) == value
	case "column":
		return strconv.Itoa(failure.Column) == value
	case "calls":
		return strconv.Itoa(result.Stats.ToolCalls) == value
	case "log":
		return slices.ContainsFunc(result.Logs, func(log codemode.Log) bool { return strings.Contains(log.Text, value) })
	case "logs":
		var texts []string
		return json.Unmarshal([]byte(value), &texts) == nil && slices.Equal(texts, LogTexts(result))
	case "within":
		limit, _ := strconv.Atoi(value)
		return result.Stats.Duration <= time.Duration(limit)*time.Millisecond
	}
	return what == "on" || what == "module"
}

// RunCases runs the cases that a pattern matches, on each engine, through one pool.
func RunCases(t *testing.T, pattern string) {
	t.Helper()
	cases := ReadCases(t, pattern)
	Each(t, func(t *testing.T, engine pool.Engine) {
		executor := New(t, pool.Config{Engine: engine, MaxWorkers: 1})
		for _, c := range cases {
			if c.IsFor(engine) {
				t.Run(c.File+"/"+c.Name, func(t *testing.T) { c.Check(t, Execute(t, executor, c.Request(t))) })
			}
		}
	})
}

// LogTexts returns the text of each log.
func LogTexts(result codemode.Result) []string {
	texts := make([]string, len(result.Logs))
	for i, log := range result.Logs {
		texts[i] = log.Text
	}
	return texts
}

// Show returns the start of a result's JSON, for a test's message.
func Show(result codemode.Result) string {
	text, _ := json.Marshal(struct {
		Value json.RawMessage `json:"result,omitempty"`
		Error *codemode.Error `json:"error,omitempty"`
		Logs  []codemode.Log  `json:"logs"`
	}{result.Value, result.Error, result.Logs})
	return fmt.Sprintf("%.2000s after %v", text, result.Stats.Duration)
}

// SameJSON reports whether two texts are the same value. Numbers are compared exactly, and keys in any order.
func SameJSON(a, b []byte) bool {
	var values [2]any
	for i, text := range [][]byte{a, b} {
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		if decoder.Decode(&values[i]) != nil {
			return false
		}
	}
	return reflect.DeepEqual(exact(values[0]), exact(values[1]))
}

// exact rewrites the numbers of a value as ratios, so that 1.0 and 1e0 are equal.
func exact(value any) any {
	switch value := value.(type) {
	case json.Number:
		if ratio, ok := new(big.Rat).SetString(string(value)); ok {
			return json.Number(ratio.String())
		}
	case []any:
		for i := range value {
			value[i] = exact(value[i])
		}
	case map[string]any:
		for key := range value {
			value[key] = exact(value[key])
		}
	}
	return value
}
