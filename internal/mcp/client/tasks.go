package mcpclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/names"
)

const tasksExtension = "io.modelcontextprotocol/tasks"

const methodTaskResult = "tasks/result"

// awaitTask polls a task until it ends. A task that nobody waits for any longer is cancelled.
func (c *connection) awaitTask(ctx context.Context, task *interim, onProgress func(dispatch.Progress)) (json.RawMessage, error) {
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
				return nil, unfollowed(err)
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
			onProgress(dispatch.Progress{Message: task.StatusMessage})
		}

		responses, err := c.server.provideInputs(ctx, task, answered)
		if err == nil && len(responses) > 0 {
			maps.Copy(answered, responses)
			update := about("tasks/update")
			update.params["inputResponses"] = responses
			_, err = c.roundTrip(ctx, update)
		}
		if err != nil {
			return nil, unfollowed(err)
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

// callAsTask calls a tool that can only run as a task of 2025-11-25. There the client asks for the task, and one
// request waits for its end.
func (c *connection) callAsTask(ctx context.Context, r request) (json.RawMessage, error) {
	r.params["task"] = object{}
	result, err := c.send(ctx, r)
	if err != nil {
		return nil, err
	}
	var created struct{ Task struct{ TaskID string } }
	readLeniently(result, &created)
	if created.Task.TaskID == "" {
		return result, nil // it ran the tool at once after all
	}
	params := object{"taskId": created.Task.TaskID}
	result, err = c.roundTrip(ctx, request{method: methodTaskResult, params: params})
	refusal, failed := errors.AsType[*jsonrpc.Error](err)
	switch {
	case err == nil:
		return result, nil
	case failed && refusal.Code != jsonrpc.CodeInvalidParams: // which means that the task is unknown, or has expired
		return nil, refusal
	}
	go c.sendAndForget(request{method: "tasks/cancel", params: params})
	return nil, unfollowed(err)
}

// unfollowed keeps only the text of the error. The task has begun, so no failure to ask about it may pass for a call
// that was refused or never delivered, which would be sent again.
func unfollowed(err error) error {
	return unreadableError{errors.New("its task could not be followed: " + err.Error())}
}
