package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/sashabaranov/go-openai"
)

// The first program credits the customers, and then fails on a wrong guess at what a query returns.
const (
	crediting = `const late = await shop.query({ sql: "SELECT DISTINCT customer_id AS id FROM orders WHERE status = 'late'" });
const credited = [];
for (const { id } of late) credited.push(await shop.add_credit({ customerId: id, amount: 5 }));
const tests = await shop.query({ sql: "SELECT id FROM customers WHERE name = 'Test account'" });
`
	wrongEnding  = `return await shop.delete_customer({ customerId: tests.rows[0].id });`
	mendedEnding = `return await shop.delete_customer({ customerId: tests[0].id }).catch((error) => error.message);`
)

// runScript has the conversation with a stand-in for the model. answers are the person's.
func runScript(ctx context.Context, s *shop, answers string, out io.Writer) error {
	model := httptest.NewServer(http.HandlerFunc(serveScript))
	defer model.Close()
	config := openai.DefaultConfig("none")
	config.BaseURL = model.URL
	turns := []string{"Credit 5 to each customer with a late order, and delete the test account.", "What are the balances of those you credited?"}
	return converse(ctx, openai.NewClientWithConfig(config), s, turns, strings.NewReader(answers), out)
}

func serveScript(w http.ResponseWriter, r *http.Request) {
	var chat struct {
		Messages []openai.ChatCompletionMessage
	}
	if json.NewDecoder(r.Body).Decode(&chat) != nil || len(chat.Messages) == 0 {
		http.Error(w, "that is no conversation", http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(openai.ChatCompletionResponse{Choices: []openai.ChatCompletionChoice{{Message: nextMessage(chat.Messages)}}})
}

// nextMessage knows only what a model would: the conversation so far.
func nextMessage(messages []openai.ChatCompletionMessage) openai.ChatCompletionMessage {
	step := 0
	for _, message := range messages {
		if message.Role == openai.ChatMessageRoleAssistant {
			step++
		}
	}
	var last struct {
		Result json.RawMessage
		RunID  string
	}
	_ = json.Unmarshal([]byte(messages[len(messages)-1].Content), &last) // only the output of execute is JSON

	call := func(tool string, arguments map[string]string) openai.ChatCompletionMessage {
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(arguments) // strings cannot fail
		function := openai.FunctionCall{Name: tool, Arguments: strings.TrimSpace(text.String())}
		return openai.ChatCompletionMessage{
			Role:      openai.ChatMessageRoleAssistant,
			ToolCalls: []openai.ToolCall{{ID: fmt.Sprint("call_", step), Type: openai.ToolTypeFunction, Function: function}},
		}
	}
	switch step {
	case 0:
		return call("search", map[string]string{"query": "give a customer money", "detail": "brief"})
	case 1:
		return call("execute", map[string]string{"code": crediting + wrongEnding})
	case 2:
		return call("execute", map[string]string{"code": crediting + mendedEnding, "retryOf": last.RunID})
	case 4:
		return call("execute", map[string]string{"code": "return credited.map(({ name, balance }) => `${name}: ${balance}`).join(', ');"})
	}
	return openai.ChatCompletionMessage{Role: openai.ChatMessageRoleAssistant, Content: "The result is " + string(last.Result)}
}
