// Command agent is a whole agent over a SQLite database. Each argument is a turn of the conversation:
//
//	OPENAI_API_KEY=… go run ./examples/agent 'Who has late orders?' 'Credit each of them 5'
//
// OPENAI_BASE_URL and OPENAI_MODEL choose another model, or any service with that API. With no key it runs a scripted
// conversation, against a stand-in for the model on loopback.
package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"github.com/sashabaranov/go-openai"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/pool"
	"github.com/codemode/codemode/toolkit"
)

func main() {
	if err := start(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func start(ctx context.Context, out io.Writer) error {
	s, err := openShop(ctx)
	if err != nil {
		return err
	}
	defer s.close()
	key := os.Getenv("OPENAI_API_KEY")
	if key == "" {
		return runScript(ctx, s, "y\n", out)
	}
	if len(os.Args) < 2 {
		return errors.New("give each turn of the conversation as an argument")
	}
	config := openai.DefaultConfig(key)
	config.BaseURL = cmp.Or(os.Getenv("OPENAI_BASE_URL"), config.BaseURL)
	return converse(ctx, openai.NewClientWithConfig(config), s, os.Args[1:], os.Stdin, out)
}

// converse has all that concerns codemode. It asks for approvals on out, and reads the answers from in.
func converse(ctx context.Context, model *openai.Client, s *shop, turns []string, in io.Reader, out io.Writer) error {
	executor, err := pool.New(pool.Config{})
	if err != nil {
		return err
	}
	defer executor.Close()

	answers := bufio.NewScanner(in)
	query := codemode.NewTool("query", "Runs one SQL SELECT, and returns its rows. The tables are: "+tables, s.query)
	query.ReadOnly = true
	credit := codemode.NewTool("add_credit", "Adds money to a customer's balance.", s.addCredit)
	remove := codemode.NewTool("delete_customer", "Deletes a customer, with their orders.", s.deleteCustomer)
	remove.NeedsApproval = true
	kit, err := toolkit.New(executor, toolkit.Config{
		Providers: []codemode.Provider{{Name: "shop", Tools: []codemode.Tool{query, credit, remove}}},
		Approve: func(_ context.Context, pending []codemode.PendingCall) ([]toolkit.Decision, error) {
			return toolkit.DecideAll(pending, confirm(toolkit.Question(pending), answers, out)), nil
		},
	})
	if err != nil {
		return err
	}

	chat := openai.ChatCompletionRequest{Model: cmp.Or(os.Getenv("OPENAI_MODEL"), "gpt-4.1")}
	chat.Messages = append(chat.Messages, openai.ChatCompletionMessage{Role: openai.ChatMessageRoleSystem, Content: kit.Instructions()})
	for _, tool := range kit.Tools(ctx) {
		function := &openai.FunctionDefinition{Name: tool.Name, Description: tool.Description, Parameters: tool.InputSchema}
		chat.Tools = append(chat.Tools, openai.Tool{Type: openai.ToolTypeFunction, Function: function})
	}
	serve := func(call openai.FunctionCall) (string, error) {
		output, err := kit.Call(ctx, call.Name, json.RawMessage(call.Arguments), toolkit.WithSession("conversation"))
		return output.Text, err
	}

	for _, turn := range turns {
		fmt.Fprintf(out, "user: %s\n", turn)
		chat.Messages = append(chat.Messages, openai.ChatCompletionMessage{Role: openai.ChatMessageRoleUser, Content: turn})
		if err := answer(ctx, model, &chat, serve, out); err != nil {
			return err
		}
	}
	return nil
}

// answer lets the model call tools until it has something to say.
func answer(ctx context.Context, model *openai.Client, chat *openai.ChatCompletionRequest, serve func(openai.FunctionCall) (string, error), out io.Writer) error {
	const maxSteps = 20
	for range maxSteps {
		response, err := model.CreateChatCompletion(ctx, *chat)
		if err != nil {
			return err
		}
		if len(response.Choices) == 0 {
			return errors.New("the model gave no answer")
		}
		message := response.Choices[0].Message
		chat.Messages = append(chat.Messages, message)
		if len(message.ToolCalls) == 0 {
			fmt.Fprintf(out, "model: %s\n\n", message.Content)
			return nil
		}
		for _, call := range message.ToolCalls {
			fmt.Fprintf(out, "model calls %s: %s\n", call.Function.Name, call.Function.Arguments)
			text, err := serve(call.Function)
			if err != nil {
				return err
			}
			fmt.Fprintf(out, "  %s\n", strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n  "))
			chat.Messages = append(chat.Messages, openai.ChatCompletionMessage{Role: openai.ChatMessageRoleTool, ToolCallID: call.ID, Content: text})
		}
	}
	return fmt.Errorf("the model had no answer after %d steps", maxSteps)
}

func confirm(question string, answers *bufio.Scanner, out io.Writer) bool {
	fmt.Fprintf(out, "%s\n[y/N]\n", question)
	return answers.Scan() && strings.EqualFold(strings.TrimSpace(answers.Text()), "y")
}
