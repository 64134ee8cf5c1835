package openapi

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/httpx"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/redact"
)

// call is the tool's function.
func (op *operation) call(ctx context.Context, args []json.RawMessage) (json.RawMessage, error) {
	sender := dispatch.SenderOf(ctx, op.name)
	defer sender.Defer(ctx)()
	if op.server == nil {
		return nil, dispatch.NotSent(`%s was not called: the spec names no server, and the configuration has no "baseUrl"`, op)
	}
	req, err := op.newRequest(jsonx.Plain(args))
	if err != nil {
		return nil, dispatch.NotSent("Invalid argument for tool %q, which was not called: %w", op.name, err)
	}
	call, _ := codemode.CallFrom(ctx)
	op.addKey(req.header, call.Key)
	mayFollow := func(target *url.URL) bool { return origin(target) == origin(req.url) || op.client.trusts(target) }
	done, err := op.client.exchange(ctx, req, sender, mayFollow)
	if err != nil {
		return nil, op.failure(done.Sent(), err)
	}
	response := done.response
	defer response.Body.Close()

	status := response.StatusCode
	wasRedirected := response.Request.Method != op.method
	succeeded := status < 400 && (!isRedirect(status) || !op.readOnly() && seesOther(status))
	outcome := httpx.Outcome(status, wasRedirected)
	body, flaw, err := op.client.readReply(response, succeeded, done.secrets)
	if flaw != "" {
		dispatch.Warn(ctx, fmt.Sprintf("%s answered with a body that is not the JSON it claims to be: %s", op, flaw))
	}
	if err != nil {
		return nil, &codemode.ToolError{
			Message: fmt.Sprintf("%s answered %s, but %v", op, httpx.StatusLine(status), err),
			Data:    jsonx.Marshal(map[string]any{"status": status, "body": nil}),
			Unknown: !op.readOnly(),
		}
	}
	if call.Raw {
		sender.Report(outcome)
		return rawReply(response, body, done.secrets), nil
	}
	if succeeded {
		op.notePages(ctx, req.url, response, done.secrets)
		return body, nil
	}
	failure := op.statusError(response, body, done.secrets)
	failure.Unknown = !op.readOnly() && outcome != codemode.OutcomeError
	if wasRedirected {
		failure.Message += ". That was the answer at the address to which it redirected, after it had accepted the request"
	}
	return nil, dispatch.OfServer(failure)
}

// failure is the error of a call that got no response.
func (op *operation) failure(sent bool, cause error) error {
	host := op.server.Host
	switch {
	case op.readOnly():
		return fmt.Errorf("%s failed at %s: %w", op, host, cause)
	case !sent:
		return dispatch.NotSent("%s was not sent to %s: %w", op, host, cause)
	}
	message := fmt.Sprintf("%s got no answer from %s, so its outcome is unknown: %v", op, host, cause)
	return &codemode.ToolError{Message: message, Unknown: true}
}

func (op *operation) statusError(response *http.Response, body json.RawMessage, secrets redact.Secrets) *codemode.ToolError {
	status := response.StatusCode
	message := fmt.Sprintf("%s answered %s", op, httpx.StatusLine(status))
	if excerpt := excerptOf(body); excerpt != "" {
		message += ": " + excerpt
	}
	switch target := redirectOf(response); {
	case target != nil && !op.readOnly():
		message += fmt.Sprintf(". It redirects to %s, and a write is never sent twice", secrets.Hide(show(target)))
	case target != nil:
		message += fmt.Sprintf(". It redirects to another host, %s. codemode.raw has the address, in headers.location", target.Host)
	case status == http.StatusNotFound && op.serverHint != "":
		message += ". " + op.serverHint
	case httpx.IsDenial(status) && op.client.hasCredentials && !op.client.trusts(response.Request.URL):
		message += fmt.Sprintf(`. No credentials were sent, since %s is not among the "trustedOrigins"`, origin(response.Request.URL))
	}
	if wait := response.Header.Get("Retry-After"); wait != "" {
		message += ". Retry-After: " + shorten(wait, 40)
	}

	data := fmt.Appendf(nil, `{"status":%d,"body":%s`, status, body)
	if seconds := httpx.RetryAfter(response.Header); seconds >= 0 {
		data = fmt.Appendf(data, `,"retryAfter":%d`, seconds)
	}
	return &codemode.ToolError{Message: message, Data: append(data, '}')}
}

// excerptOf returns the start of an error's body, for a model that sees only the message.
func excerptOf(body json.RawMessage) string {
	const longest = 400
	var text string
	if json.Unmarshal(body, &text) != nil {
		text = string(body)
	}
	if strings.HasPrefix(text, `{"`+jsonx.BinaryTag) {
		return ""
	}
	return shorten(strings.Join(strings.Fields(shorten(text, 4*longest)), " "), longest)
}
