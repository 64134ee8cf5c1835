package toolkit_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/pool"
	"github.com/codemode/codemode/toolkit"
)

type Query struct {
	Customer string `json:"customer"`
}

func listOrders(context.Context, Query) ([]int, error) { return []int{30, 12}, nil }

func Example() {
	ctx := context.Background()
	executor, err := pool.New(pool.Config{})
	if err != nil {
		panic(err)
	}
	defer executor.Close()

	orders := codemode.NewTool("orders", "Lists the totals of a customer's orders.", listOrders)
	kit, err := toolkit.New(executor, toolkit.Config{
		Providers: []codemode.Provider{{Name: "shop", Tools: []codemode.Tool{orders}}},
	})
	if err != nil {
		panic(err)
	}

	for _, tool := range kit.Tools(ctx) { // give these to the model
		fmt.Println(tool.Name)
	}
	call := json.RawMessage(`{"code": "const totals = await shop.orders({ customer: 'c1' }); return Math.max(...totals)"}`)
	output, err := kit.Call(ctx, "execute", call) // and serve each of its calls
	fmt.Println(output.Text, err)
	// Output:
	// execute
	// search
	// {"result":30} <nil>
}

func TestTheManualHasTheDescriptionThatAModelSees(t *testing.T) {
	orders := codemode.NewTool("orders", "Lists the totals of a customer's orders.", listOrders)
	description := newModel(t, nil, over(codemode.Provider{Name: "shop", Tools: []codemode.Tool{orders}})).description()
	page, err := os.ReadFile("../docs/toolkit.md")
	if err != nil || !strings.Contains(string(page), description) {
		t.Errorf("docs/toolkit.md lacks:\n%s\n%v", description, err)
	}
}
