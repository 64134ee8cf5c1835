package typegen_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/typegen"
)

func ExampleDeclarations() {
	type Query struct {
		Customer string `json:"customer" jsonschema:"The customer's id"`
		Limit    int    `json:"limit,omitempty"`
	}
	count := codemode.NewTool("count-orders", "Counts a customer's orders.", func(context.Context, Query) (int, error) { return 3, nil })
	fmt.Print(typegen.Declarations(codemode.Provider{Name: "shop", Tools: []codemode.Tool{count}}))
	// Output:
	// declare const shop: {
	//   /** Counts a customer's orders. */
	//   count_orders(input: {
	//     /** The customer's id */
	//     customer: string;
	//     limit?: number;
	//   }): Promise<number>;
	// };
}

func TestRightCallsTypeCheckAndWrongOnesDoNot(t *testing.T) {
	shop := codemode.Provider{Name: "shop", Description: "ends with *"}
	text, err := os.ReadFile("testdata/tools.json")
	if err == nil {
		err = json.Unmarshal(text, &shop.Tools)
	}
	if err != nil {
		t.Fatal(err)
	}
	shop.Tools = append(shop.Tools, codemode.Tool{Name: "truncated", InputSchema: []byte(`{"type":`), OutputSchema: []byte(strings.Repeat(`{"items":`, 1e5))})

	type upload struct {
		Data codemode.Bytes `json:"data"`
	}
	type stored struct {
		upload
		At   time.Time `json:"at"`
		Tags []string  `json:"tags"`
	}
	files := codemode.Provider{Name: "files", Tools: []codemode.Tool{
		codemode.NewTool("store", "", func(context.Context, upload) (stored, error) { return stored{}, nil }),
		codemode.NewTool("twice", "", func(_ context.Context, n int) (int, error) { return 2 * n, nil }),
	}}
	twins := codemode.Provider{Name: "twins", Tools: []codemode.Tool{{Name: "new"}, {Name: "new_"}}}
	testbed.TypeCheck(t, typegen.Declarations(shop, files, twins, codemode.Provider{Name: "empty"}), "testdata/calls.ts")
}

func TestSharedDefinitionsAreWrittenOnce(t *testing.T) {
	definitions := `"d40":{"type":"string"}`
	for i := range 40 {
		definitions += fmt.Sprintf(`,"d%d":{"properties":{"a":{"$ref":"#/$defs/d%d"},"b":{"$ref":"#/$defs/d%[2]d"}}}`, i, i+1)
	}
	tool := codemode.Tool{Name: "t", InputSchema: []byte(`{"$ref":"#/$defs/d0","$defs":{` + definitions + `}}`)}
	if text := typegen.Declarations(codemode.Provider{Name: "p", Tools: []codemode.Tool{tool}}); strings.Count(text, "type ") != 41 || len(text) > 4000 {
		t.Errorf("got %.5000s", text)
	}
}

func TestWorkFollowsTheSchemasSize(t *testing.T) {
	var properties []string
	for i := range 20_000 {
		properties = append(properties, fmt.Sprintf(`"k%d":{"const":%[1]d}`, i))
	}
	tool := codemode.Tool{
		Name:         "t",
		InputSchema:  []byte(`{"properties":{` + strings.Join(properties, ",") + `}}`),
		OutputSchema: []byte(strings.Repeat(`{"type":["array","array"],"items":`, 60) + "true" + strings.Repeat("}", 60)),
	}
	declared := make(chan string, 1)
	go func() { declared <- typegen.Declarations(codemode.Provider{Name: "p", Tools: []codemode.Tool{tool}}) }()
	if text := testbed.Await(t, "the declarations", declared); !strings.Contains(text, "k19999?: 19999;\n  }): Promise<unknown"+strings.Repeat("[]", 60)+">") {
		t.Errorf("got …%s", text[max(len(text)-300, 0):])
	}
}
