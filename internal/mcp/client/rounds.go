package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/codemode/codemode/internal/names"
)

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

// laterError keeps a call from being begun again because a round after the first was not delivered.
func laterError(err error) error {
	_, undelivered := errors.AsType[undeliveredError](err)
	_, lacksCredentials := errors.AsType[credentialsError](err)
	if undelivered || lacksCredentials {
		return unreadableError{errors.New("it could not be given the input that it wanted: " + err.Error())}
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
