package typegen_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/schema/schemaref"
	"github.com/codemode/codemode/typegen"
)

func TestEqualDefinitionsAreDeclaredOnce(t *testing.T) {
	returning := func(name, id string) codemode.Tool {
		schema := `{"$ref":"#/$defs/User","$defs":{"User":{"properties":{"id":{"$ref":"#/$defs/Id"}}},"Id":` + id + `}}`
		return codemode.Tool{Name: name, OutputSchema: json.RawMessage(schema)}
	}
	text := typegen.Declarations(codemode.Provider{Name: "crm", Tools: []codemode.Tool{
		returning("short", schemaref.Omitted),
		returning("get", `{"type":"number"}`),
		returning("find", `{"type":"number"}`),
		returning("other", `{"type":"string"}`), // its User reads the same, and means something else
	}})
	for want, times := range map[string]int{
		"Promise<crm_User>":               3,
		"type crm_User = { id?: crm_Id }": 1,
		"type crm_Id = number":            1,
		"Promise<crm_other_User>":         1,
		"type crm_other_Id = string":      1,
	} {
		if strings.Count(text, want) != times {
			t.Errorf("wanted %q %d times in\n%s", want, times, text)
		}
	}
}
