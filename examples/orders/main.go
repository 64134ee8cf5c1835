// Command orders runs a program, as a model might have written it, against two tools that are Go functions.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/pool"
)

const program = `
const orders = await shop.listOrders({ status: "open" });
console.log("open orders:", orders.length);
const customers = await Promise.all(orders.map((order) => shop.getCustomer(order.customer)));
return orders.map((order, i) => ({ name: customers[i], total: order.cents / 100 }));
`

type filter struct {
	Status string `json:"status" jsonschema:"open or shipped"`
}

type order struct {
	Customer int    `json:"customer"`
	Cents    int    `json:"cents"`
	Status   string `json:"status"`
}

func listOrders(_ context.Context, wanted filter) (found []order, _ error) {
	for _, o := range []order{{1, 1250, "open"}, {2, 800, "shipped"}, {2, 4999, "open"}} {
		if o.Status == wanted.Status {
			found = append(found, o)
		}
	}
	return found, nil
}

func getCustomer(_ context.Context, id int) (string, error) {
	name, known := map[int]string{1: "North Bakery", 2: "Harbour Books"}[id]
	if !known {
		return "", fmt.Errorf("there is no customer %d", id) // the program can catch this
	}
	return name, nil
}

func run(ctx context.Context) error {
	executor, err := pool.New(pool.Config{})
	if err != nil {
		return err
	}
	defer executor.Close()

	shop := codemode.Provider{Name: "shop", Tools: []codemode.Tool{
		codemode.NewTool("listOrders", "Lists the orders that have a status.", listOrders),
		codemode.NewTool("getCustomer", "Returns a customer's name.", getCustomer),
	}}
	result, err := executor.Execute(ctx, codemode.Request{
		Code:      program,
		Providers: []codemode.Provider{shop},
		OnLog:     func(entry codemode.Log) { fmt.Println(entry.Text) },
	})
	if err != nil {
		return err // the executor's own trouble
	}
	if result.Error != nil {
		return result.Error // the program's, which an agent would hand back to its model
	}
	fmt.Println(string(result.Value))
	return nil
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}
