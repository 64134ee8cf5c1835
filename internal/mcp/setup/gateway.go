package setup

import (
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
)

// folder holds the gateway's files, the backups and the record. They may have secrets, so none goes into a project.
func (p Places) folder() string { return filepath.Join(p.Config, "codemode") }

func (p *Plan) gatewayFile(t target) string {
	name := t.id
	if t.directory != "" || len(t.user) == 0 || t.path != t.user[0] {
		name += "-" + sum([]byte(t.path + "\x00" + t.directory))[:8]
	}
	return filepath.Join(p.options.folder(), "servers", name+".json")
}

func (p *Plan) gatewayDocument(path string) (*jsonDocument, error) {
	data, err := p.files.read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return parseJSON(path, "{\n  \"mcpServers\": {\n  }\n}\n")
	}
	if err != nil {
		return nil, err
	}
	text, err := textOf(path, data)
	if err != nil {
		return nil, err
	}
	return parseJSON(path, text)
}

// gatewayList is where the gateway's file has its servers.
var gatewayList = []string{"mcpServers"}

// addToGateway copies an entry as it is written, with its comments and its variables, and adds what it would lose.
func (p *Plan) addToGateway(gateway *jsonDocument, from document, finding mcpconfig.Finding, t target) error {
	if finding.UsesWorkspace {
		gateway.setTop("workspaceFolder", t.directory)
	}
	member, err := from.copyOf(finding)
	if err != nil {
		return err
	}
	if t.id == gemini {
		braceVariables(&member.Value)
	}
	var policies []any
	for _, policy := range p.policiesOf(finding) {
		policies = append(policies, policyJSON(policy)...)
	}
	if policies != nil {
		appendItems(&member.Value, "policies", policies)
	}
	gateway.delete(gatewayList, finding.Name)
	gateway.insert(gatewayList, member)
	return nil
}

// policyJSON returns two objects if need be, since "confirm" is either a flag or a list.
func policyJSON(policy mcpconfig.Policy) (objects []any) {
	if policy.ConfirmWrites {
		writes := map[string]any{"confirm": true}
		if policy.ConfirmExcept != nil {
			writes["confirmExcept"] = policy.ConfirmExcept
		}
		objects = append(objects, writes)
		policy.ConfirmWrites = false
	}
	if policy.Restricts() {
		objects = append(objects, policy)
	}
	return objects
}

// policiesOf returns what must stand in a server's entry for the gateway to ask and refuse as the client did.
func (p *Plan) policiesOf(finding mcpconfig.Finding) []mcpconfig.Policy {
	if p.options.Confirm != ConfirmAsClient || slices.Contains(finding.Approved, "*") {
		return finding.Outside
	}
	return append(slices.Clip(finding.Outside), mcpconfig.Policy{ConfirmWrites: true, ConfirmExcept: finding.Approved})
}

// tieToClient has the gateway follow the client's settings, and hand on the environment that the client gives it.
func tieToClient(gateway *jsonDocument, t target, moved []mcpconfig.Finding) {
	if files := t.followed(); len(files) > 0 {
		gateway.setTop("clientSettings", files)
	}
	var inherit struct {
		Except []string `json:"except"`
	}
	_ = json.Unmarshal(gateway.top("inheritEnv"), &inherit) // it may be absent, or a flag
	if t.filtersEnv {
		// The gateway's entry names these for the servers that need them. The others would not have had them.
		inherit.Except = append(inherit.Except, variablesOf(moved)...)
	}
	switch {
	case inherit.Except != nil:
		inherit.Except = slices.Compact(slices.Sorted(slices.Values(inherit.Except)))
		gateway.setTop("inheritEnv", inherit)
	case gateway.top("inheritEnv") == nil && (len(moved) > 0 || !t.filtersEnv):
		gateway.setTop("inheritEnv", true)
	}
}

func variablesOf(findings []mcpconfig.Finding) (variables []string) {
	for _, finding := range findings {
		variables = append(variables, finding.Variables...)
	}
	return slices.Compact(slices.Sorted(slices.Values(variables)))
}

func (d *jsonDocument) isEmpty() bool {
	return d.object(gatewayList) == nil || len(d.object(gatewayList).Members) == 0
}
