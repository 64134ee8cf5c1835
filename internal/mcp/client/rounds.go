package mcpclient

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/codemode/codemode/internal/names"
)

const tasksExtension = "io.modelcontextprotocol/tasks"

// maxRounds ends a call whose server never stops asking.
const maxRounds = 32

// An interim is what a result has in place of an outcome: questions to answer, or a task to wait for.
type interim struct {
	ResultType    string
	InputRequests map[string]struct {
		Method string
		Params json.RawMessage
	}
	RequestState json.RawMessage

	TaskID, Status, StatusMessage string
	PollIntervalMs                float64
	Result                        json.RawMessage
	Error                         *jsonrpc.Error
}

// An inputError ends a call whose server waits for input that we cannot give.
type inputError struct{ error }

// complete sends a request, and goes on through the server's questions and tasks until it has the final result.
func (c *connection) complete(ctx context.Context, r request) (json.RawMessage, error) {
	params := r.params
	for round := range maxRounds {
		result, err := c.send(ctx, r)
		if err != nil && round > 0 {
			return nil, laterError(err)
		}
		if err != nil {
			return nil, err
		}
		var kind struct{ ResultType string }
		readLeniently(result, &kind)
		if kind.ResultType == "" || kind.ResultType == "complete" {
			return result, nil
		}
		var step interim
		readLeniently(result, &step)
		if step.ResultType == "task" && step.TaskID != "" {
			return c.awaitTask(ctx, &step, r.onProgress)
		}
		if step.ResultType != "input_required" {
			return nil, unreadableError{fmt.Errorf("its result has the unknown type %q", names.Shorten(step.ResultType))}
		}

		responses, err := c.server.provideInputs(ctx, &step, nil)
		if err != nil {
			return nil, err
		}
		r.params = maps.Clone(params)
		if present(step.RequestState) {
			r.params["requestState"] = step.RequestState
		}
		if len(responses) > 0 {
			r.params["inputResponses"] = responses
		} else if !sleep(ctx, backoff(min(round, 4))/5) { // with nothing to ask, the server only wants time
			return nil, ctx.Err()
		}
	}
	return nil, inputError{fmt.Errorf("it still wanted input after %d rounds", maxRounds)}
}

// laterError keeps a call from being started again because a round after the first was not delivered.
func laterError(err error) error {
	undelivered, ok := err.(undeliveredError) //nolint:errorlint // only the outermost says so of this request
	if ok {
		return undelivered.error
	}
	return err
}

// provideInputs answers the questions that are not among those answered before, one at a time.
func (s *Server) provideInputs(ctx context.Context, step *interim, answered map[string]json.RawMessage) (map[string]json.RawMessage, error) {
	responses := map[string]json.RawMessage{}
	for _, key := range slices.Sorted(maps.Keys(step.InputRequests)) {
		if answered[key] != nil {
			continue
		}
		response, err := s.provideInput(ctx, step.InputRequests[key].Method, step.InputRequests[key].Params)
		if err != nil {
			return nil, inputError{err}
		}
		responses[key] = response
	}
	return responses, nil
}

// awaitTask polls a task until it ends. A task that nobody waits for any longer is cancelled.
func (c *connection) awaitTask(ctx context.Context, task *interim, onProgress func(Progress)) (json.RawMessage, error) {
	const attempts = 3 // of polls in a row that get no answer
	id := task.TaskID
	about := func(method string) request {
		return request{method: method, params: object{"taskId": id}, header: nameHeader(id)}
	}
	ended := false
	defer func() {
		if !ended {
			go c.sendAndForget(about("tasks/cancel"))
		}
	}()

	answered := map[string]json.RawMessage{}
	failures := 0
	for wait := time.Duration(0); sleep(ctx, wait); wait = pollInterval(task) {
		result, err := c.roundTrip(ctx, about("tasks/get"))
		if err != nil {
			failures++
			if failures == attempts || c.life.Err() != nil {
				return nil, unreadableError{fmt.Errorf("its task could not be followed: %w", err)}
			}
			continue
		}
		failures = 0
		task = &interim{}
		readLeniently(result, task)
		ended = task.Status != "working" && task.Status != "input_required"
		if ended {
			return outcomeOf(task)
		}
		if onProgress != nil {
			onProgress(Progress{Message: task.StatusMessage})
		}

		responses, err := c.server.provideInputs(ctx, task, answered)
		if err == nil && len(responses) > 0 {
			maps.Copy(answered, responses)
			update := about("tasks/update")
			update.params["inputResponses"] = responses
			_, err = c.roundTrip(ctx, update)
		}
		if err != nil {
			return nil, unreadableError{fmt.Errorf("its task was left unfinished: %w", err)}
		}
	}
	return nil, ctx.Err()
}

func pollInterval(task *interim) time.Duration {
	const shortest, usual, longest = 20, 500, 30_000
	return time.Duration(min(max(cmp.Or(task.PollIntervalMs, usual), shortest), longest)) * time.Millisecond
}

func outcomeOf(task *interim) (json.RawMessage, error) {
	switch {
	case task.Status == "completed" && present(task.Result):
		return task.Result, nil
	case task.Status == "failed" && task.Error != nil:
		return nil, task.Error
	}
	return nil, unreadableError{fmt.Errorf("its task ended as %q with no result. %s", names.Shorten(task.Status), names.Shorten(task.StatusMessage))}
}

func (c *connection) sendAndForget(r request) {
	ctx, cancel := context.WithTimeout(c.life, probeTimeout)
	defer cancel()
	_, _ = c.roundTrip(ctx, r)
}
