// Package bench is the measurement behind `codemode bench`. docs/performance.md has the method.
package bench

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/codemode/codemode"
)

//go:embed workload.js
var program string

const (
	seed        = 20260101
	orderCount  = 16
	inputDigest = "c646f7855c6c8fe36f796ec6e203cd72c7c247946c3e8b99248588275f0c939f"
)

// A Workload is a program and its input.
type Workload struct {
	Program string
	Input   json.RawMessage

	echo   codemode.Provider
	answer json.RawMessage // as the gate saw it
}

type order struct {
	ID    int    `json:"id"`
	Href  string `json:"href"`
	Cents int    `json:"cents"`
}

// NewWorkload returns the benchmark's workload. echo must declare tools.echo.
func NewWorkload(echo codemode.Provider) *Workload {
	return &Workload{Program: program, Input: generate(seed), echo: echo}
}

// generate draws the orders from the minimal standard linear congruential generator.
func generate(state int) json.RawMessage {
	next := func(below int) int {
		state = state * 48271 % (1<<31 - 1)
		return state % below
	}
	orders := make([]order, orderCount)
	for i := range orders {
		href := fmt.Sprintf("https://s%d.test/shop-%d/items/%d?count=%d&note=gift%%20no.+%d", next(9), next(99), next(99999), 1+next(5), next(999))
		orders[i] = order{ID: i, Href: href, Cents: 100 + next(9900)}
	}
	input, _ := json.Marshal(orders) // numbers and strings cannot fail
	return input
}

func (w *Workload) request() codemode.Request {
	orders := codemode.Tool{Name: "orders", Call: func(context.Context, []json.RawMessage) (json.RawMessage, error) { return w.Input, nil }}
	return codemode.Request{Code: w.Program, Providers: []codemode.Provider{w.echo, {Name: "bench", Tools: []codemode.Tool{orders}}}}
}

// A Void says that a measurement would not be of the right work, or is out of its bounds.
type Void struct{ Reason string }

func (v *Void) Error() string { return v.Reason }

// Gate checks that the input is the pinned one, and that the guest's whole answer equals Go's.
func (w *Workload) Gate(ctx context.Context, executor codemode.Executor) error {
	if digest := fmt.Sprintf("%x", sha256.Sum256(w.Input)); digest != inputDigest {
		return &Void{fmt.Sprintf("the fairness gate is red: the input's SHA-256 is %s, not %s", digest, inputDigest)}
	}
	result, err := executor.Execute(ctx, w.request())
	if err != nil {
		return err
	}
	var got, want any
	expected := reference(w.Input)
	if err := result.Decode(&got); err != nil || json.Unmarshal(expected, &want) != nil || !reflect.DeepEqual(got, want) {
		return &Void{fmt.Sprintf("the fairness gate is red: the guest's answer (error: %v) is\n%s\nand Go's is\n%s", err, result.Value, expected)}
	}
	w.answer = result.Value
	return nil
}

// run executes the workload once, and wants the answer that passed the gate.
func (w *Workload) run(ctx context.Context, executor codemode.Executor) error {
	result, err := executor.Execute(ctx, w.request())
	if err == nil && string(result.Value) != string(w.answer) {
		return &Void{fmt.Sprintf("a run gave another answer than the one that passed the gate: %s (error: %v)", result.Value, result.Error)}
	}
	return err
}
