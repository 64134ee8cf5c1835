// Command refund runs a program whose refund needs approval. The run pauses, the process ends, and a second process
// approves the refund and resumes the run:
//
//	refund runs.db        prints what awaits a decision, and the run's id
//	refund runs.db RUN    approves it, and goes on
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/durable"
	"github.com/codemode/codemode/pool"
	"github.com/codemode/codemode/store/sqlite"
)

const program = `
const order = await shop.getOrder(1042);
const receipt = await shop.refund({ order: order.id, cents: order.cents });
return { refunded: order.cents / 100, receipt };
`

type order struct {
	ID    int `json:"id"`
	Cents int `json:"cents"`
}

type refundInput struct {
	Order int `json:"order"`
	Cents int `json:"cents"`
}

func shop() codemode.Provider {
	getOrder := codemode.NewTool("getOrder", "Returns an order.", func(_ context.Context, id int) (order, error) {
		fmt.Println("shop: looking up order", id)
		return order{ID: id, Cents: 4999}, nil
	})
	getOrder.ReadOnly = true

	refund := codemode.NewTool("refund", "Refunds an order.", func(_ context.Context, input refundInput) (string, error) {
		fmt.Println("shop: refunding", input.Cents, "cents")
		return "R-7", nil
	})
	refund.NeedsApproval = true

	return codemode.Provider{Name: "shop", Tools: []codemode.Tool{getOrder, refund}}
}

// open returns an executor that keeps its runs in a file, and a function that closes both.
func open(ctx context.Context, path string) (*durable.Executor, func() error, error) {
	store, err := sqlite.Open(ctx, path)
	if err != nil {
		return nil, nil, err
	}
	workers, err := pool.New(pool.Config{})
	if err != nil {
		return nil, nil, errors.Join(err, store.Close())
	}
	executor, err := durable.New(workers, durable.Config{Store: store})
	if err != nil {
		return nil, nil, errors.Join(err, workers.Close(), store.Close())
	}
	return executor, func() error { return errors.Join(executor.Close(), store.Close()) }, nil
}

func start(ctx context.Context, executor codemode.Resumer) error {
	result, err := executor.Execute(ctx, codemode.Request{Code: program, Providers: []codemode.Provider{shop()}})
	if err != nil {
		return err
	}
	for _, call := range result.Pending {
		fmt.Printf("awaiting a decision: %s.%s(%s)\n", call.Provider, call.Tool, call.Args[0])
	}
	fmt.Println("run", result.RunID)
	return nil
}

func approve(ctx context.Context, executor codemode.Resumer, id string) error {
	request := codemode.Request{RunID: id, Providers: []codemode.Provider{shop()}}
	result, err := executor.Resume(ctx, request) // without a decision, it only says what is pending
	if err != nil {
		return err
	}
	var decisions []codemode.Decision
	for _, call := range result.Pending {
		decisions = append(decisions, codemode.Decision{Index: call.Index, Approve: true})
	}
	result, err = executor.Resume(ctx, request, decisions...)
	if err != nil {
		return err
	}
	if result.Error != nil {
		return result.Error
	}
	fmt.Println(string(result.Value))
	return nil
}

func run(ctx context.Context, args []string) (err error) {
	if len(args) < 1 || len(args) > 2 {
		return errors.New("usage: refund STORE [RUN]")
	}
	executor, closeAll, err := open(ctx, args[0])
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, closeAll()) }()
	if len(args) == 1 {
		return start(ctx, executor)
	}
	return approve(ctx, executor, args[1])
}

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}
