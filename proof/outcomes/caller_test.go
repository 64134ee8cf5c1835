package outcomes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/codemode/codemode"
)

// A caller speaks the daemon's protocol by hand, as a client in another language would.
type caller struct {
	codemode.Resumer // only the two methods below are used
	*world
	in  *json.Decoder
	out io.Writer
}

func connectCaller(w *world) {
	fromDaemon, daemonOut := io.Pipe()
	daemonIn, toDaemon := io.Pipe()
	go func() { _ = w.daemon.ServeStream(w.Context(), daemonIn, daemonOut) }()
	w.Cleanup(func() { _ = errors.Join(toDaemon.Close(), fromDaemon.Close()) })
	w.executor = &caller{world: w, in: json.NewDecoder(fromDaemon), out: toDaemon}
}

var callersAnswers = map[string]string{
	"ok":         `"result":{"value":1}`,
	"error":      `"error":{"code":-32000,"message":"refused"}`,
	"unknown":    `"error":{"code":-32000,"message":"cut off","outcome":"unknown"}`,
	"unexpected": `"error":{"code":-32000,"message":"something broke","unexpected":true}`,
	"malformed":  `"result":{"velue":1}`,
}

func (c *caller) Execute(_ context.Context, request codemode.Request) (codemode.Result, error) {
	return c.send("execute", map[string]any{"code": request.Code, "retryOf": request.RetryOf})
}

func (c *caller) Resume(_ context.Context, request codemode.Request, decisions ...codemode.Decision) (codemode.Result, error) {
	return c.send("resume", map[string]any{"runId": request.RunID, "decisions": decisions})
}

func (c *caller) send(method string, params map[string]any) (codemode.Result, error) {
	params["providers"] = json.RawMessage(`[{"name":"shop","tools":[{"name":"write"}]},{"name":"person","tools":[{"name":"ask","needsApproval":true}]}]`)
	fmt.Fprintf(c.out, `{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`+"\n", method, must(json.Marshal(params)))
	for {
		var message struct {
			ID     int
			Method string
			Params struct{ Tool string }
			Result codemode.Result
			Error  json.RawMessage
		}
		must(0, c.in.Decode(&message))
		how := "ok"
		switch {
		case message.Error != nil:
			return message.Result, errors.New(string(message.Error))
		case message.Method == "":
			return message.Result, nil
		case message.Params.Tool == "write":
			how = c.receive()
		}
		fmt.Fprintf(c.out, `{"jsonrpc":"2.0","id":%d,%s}`+"\n", message.ID, callersAnswers[how])
	}
}
