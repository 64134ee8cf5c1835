package clients

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/client"
	"github.com/codemode/codemode/internal/testbed"
)

// A goCase is the state of one case, as the Go client takes its steps.
type goCase struct {
	client *client.Client

	runID     string
	execution string
	handle    codemode.Handle

	mu     sync.Mutex
	writes []int
}

func observeGo(t *testing.T, cases suite, url string) []observation {
	t.Helper()
	executor, err := client.Dial(t.Context(), client.Config{URL: url})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = executor.Close() }()

	var observations []observation
	for _, c := range cases.Cases {
		state := &goCase{client: executor, writes: []int{}}
		provider := codemode.Provider{Name: "t", OrderWrites: true}
		for _, tool := range cases.Tools {
			provider.Tools = append(provider.Tools, codemode.Tool{
				Name: tool.Name, InputSchema: tool.InputSchema,
				ReadOnly: tool.ReadOnly, NeedsApproval: tool.NeedsApproval, EnforceSchema: tool.EnforceSchema,
				Call: func(ctx context.Context, args []json.RawMessage) (json.RawMessage, error) {
					return state.serve(ctx, tool.Does, args)
				},
			})
		}
		for _, step := range c.Steps {
			observations = append(observations, state.observe(state.take(t.Context(), step, provider)))
		}
	}
	return observations
}

func (c *goCase) take(ctx context.Context, step step, provider codemode.Provider) (codemode.Result, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	request := codemode.Request{
		Code: step.Code, Providers: []codemode.Provider{provider}, Inputs: step.Inputs, Modules: step.Modules,
		RunID: step.RunID, Session: step.Session, RecordCalls: step.RecordCalls, RetainHandles: step.RetainHandles,
		Limits: codemode.Limits{Timeout: time.Duration(step.TimeoutMs) * time.Millisecond},
	}
	if step.Mends {
		request.RetryOf = c.runID
	}
	if step.CancelOnLog {
		request.OnLog = func(codemode.Log) { cancel() }
	}
	switch step.Do {
	case "resume":
		request.RunID = cmp.Or(step.RunID, c.runID)
		return c.client.Resume(ctx, request, step.Decisions...)
	case "invoke":
		return c.client.Invoke(ctx, codemode.Invocation{Execution: c.execution, Handle: c.handle, Args: step.Args})
	case "release":
		return codemode.Result{}, c.client.Release(ctx, c.execution)
	case "closeSession":
		return codemode.Result{}, c.client.CloseSession(ctx, step.Session)
	}
	result, err := c.client.Execute(ctx, request)
	if err == nil && step.RetainHandles {
		c.execution = result.Execution
		err = json.Unmarshal(result.Value, &c.handle)
	}
	return result, err
}

func (c *goCase) observe(result codemode.Result, err error) observation {
	c.runID = cmp.Or(result.RunID, c.runID)
	calls := []string{}
	for _, call := range result.Calls {
		calls = append(calls, fmt.Sprintf("%d %s line %d %s", call.Index, call.Tool, call.Line, call.Outcome))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	members := map[string]any{
		"result": result.Value, "logs": testbed.LogTexts(result), "pending": result.Pending, "calls": calls, "writes": c.writes,
	}
	if failure := result.Error; failure != nil {
		members["error"], members["message"], members["line"] = failure.Kind, failure.Message, failure.Line
	}
	var fault *codemode.Fault
	switch {
	case errors.As(err, &fault):
		members["fault"] = fault.Code
	case errors.Is(err, context.Canceled):
		members["fault"] = "CANCELLED"
	case err != nil:
		members["fault"] = err.Error()
	}
	seen := observation{}
	for name, value := range members {
		seen[name], _ = json.Marshal(value)
	}
	return seen
}

func (c *goCase) serve(ctx context.Context, does string, args []json.RawMessage) (json.RawMessage, error) {
	call, _ := codemode.CallFrom(ctx)
	switch does {
	case "echo":
		return json.Marshal(args)
	case "fail":
		var failure codemode.ToolError
		return nil, cmp.Or(json.Unmarshal(args[0], &failure), error(&failure))
	case "describe":
		return json.Marshal(map[string]any{"index": call.Place, "key": call.Key, "runId": call.Run})
	case "execute":
		var code string
		if err := json.Unmarshal(args[0], &code); err != nil {
			return nil, err
		}
		result, err := c.client.Execute(ctx, codemode.Request{Code: code})
		return result.Value, err
	case "hang":
		<-ctx.Done()
		return nil, ctx.Err()
	}
	if does == "pause" && !call.Approved {
		return nil, codemode.ErrPause
	}
	var ms int
	if err := json.Unmarshal(args[0], &ms); err != nil {
		return nil, err
	}
	time.Sleep(time.Duration(ms) * time.Millisecond)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.writes = append(c.writes, ms)
	if does == "crash" {
		return nil, errors.New("the connection was reset")
	}
	return args[0], nil
}
