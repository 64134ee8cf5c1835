// Package contract is what a caller may expect of any Executor. Each test runs against a pool, and against a client
// of a daemon with such a pool, on both engines.
package contract

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/client"
	"github.com/codemode/codemode/daemon"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

type executor = codemode.Executor

func each(t *testing.T, config pool.Config, test func(t *testing.T, e executor)) {
	t.Helper()
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		config := config
		config.Engine = engine
		t.Run("pool", func(t *testing.T) { test(t, testbed.New(t, config)) })
		t.Run("client", func(t *testing.T) { test(t, connect(t, config)) })
	})
}

func connect(t *testing.T, config pool.Config) executor {
	t.Helper()
	if testbed.Race && config.Engine != pool.V8 {
		config.WorkerPath = testbed.Command(t)
	}
	d, err := daemon.New(daemon.Config{Pool: config})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = d.Close() })
	address, err := d.Listen("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	c, err := client.Dial(t.Context(), client.Config{URL: "ws://" + address.String(), ConnectTimeout: testbed.Patience})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

type serve = func(context.Context, []json.RawMessage) (json.RawMessage, error)

// with returns a request whose program has t.call.
func with(code string, call serve) codemode.Request {
	return codemode.Request{Code: code, Providers: []codemode.Provider{{Name: "t", Tools: []codemode.Tool{{Name: "call", Call: call}}}}}
}

// blocker is a tool that says when it has begun, and when its context has ended.
func blocker() (call serve, began, cancelled chan struct{}) {
	began, cancelled = make(chan struct{}, 100), make(chan struct{}, 100)
	return func(ctx context.Context, _ []json.RawMessage) (json.RawMessage, error) {
		began <- struct{}{}
		<-ctx.Done()
		cancelled <- struct{}{}
		return nil, ctx.Err()
	}, began, cancelled
}

type ending struct {
	result codemode.Result
	err    error
}

func start(ctx context.Context, e executor, request codemode.Request) chan ending {
	ended := make(chan ending, 1)
	go func() {
		result, err := e.Execute(ctx, request)
		ended <- ending{result, err}
	}()
	return ended
}
