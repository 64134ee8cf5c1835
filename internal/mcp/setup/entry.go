package setup

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/codemode/codemode/internal/jsonx"
	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
)

// gatewayEntry returns the entry that starts the gateway, in the shape that the list has. It hands on the variables
// that the servers read, since many clients give a server only those that its entry names.
func (p *Plan) gatewayEntry(t target, step *Step, doc document, existing *mcpconfig.Finding) *jsonx.Object {
	var entry *jsonx.Object
	if existing == nil {
		entry = p.newGatewayEntry(t, step)
	} else {
		tree, _ := jsonx.Parse(existing.JSON, jsonx.SchemaDepth) // it was made from a tree
		entry = jsonx.AsObject(tree)
	}
	giveStore(entry, step.GatewayFile)
	for _, finding := range step.Moved {
		p.giveTime(entry, t, finding)
	}
	_, isTOML := doc.(*tomlDocument)
	for _, name := range variablesOf(step.Moved) {
		switch {
		case isTOML && !slices.Contains(entry.Texts("env_vars"), name):
			entry.Set("env_vars", append(entry.List("env_vars"), name))
		case !isTOML && t.reference != "":
			if entry.Object("env") == nil {
				entry.Set("env", &jsonx.Object{})
			}
			entry.Object("env").Set(name, fmt.Sprintf(t.reference, name))
		}
	}
	return entry
}

func (p *Plan) newGatewayEntry(t target, step *Step) *jsonx.Object {
	args := []any{"mcp", "--config", step.GatewayFile}
	entry := &jsonx.Object{}
	if slices.Equal(step.Moved[0].List, []string{"mcp"}) { // opencode
		entry.Set("type", "local")
		entry.Set("command", append([]any{p.options.Command}, args...))
		return entry
	}
	// Some clients, or versions of them, insist on keys that others do not have. The entries there show which.
	var sample struct{ Type, Source string }
	_ = json.Unmarshal(step.Moved[0].JSON, &sample) // a key of another type stays empty
	isCopilot := t.id == copilot || sample.Type == "local"
	switch {
	case isCopilot:
		entry.Set("type", "local")
	case sample.Source != "":
		entry.Set("source", sample.Source)
	case sample.Type != "":
		entry.Set("type", "stdio")
	}
	entry.Set("command", p.options.Command)
	entry.Set("args", args)
	if isCopilot {
		entry.Set("tools", []any{"*"})
	}
	return entry
}

// giveStore lets a run outlast a restart of the gateway, and pause where the client cannot ask.
func giveStore(entry *jsonx.Object, gatewayFile string) {
	if _, has := flagOf(entry, "--store"); !has {
		setFlag(entry, "--store", strings.TrimSuffix(gatewayFile, ".json")+".db")
		setFlag(entry, "--store-max-size", "1GiB")
	}
}

// giveTime lets the gateway take as long as a server could, and the client wait a little longer than that.
func (p *Plan) giveTime(entry *jsonx.Object, t target, finding mcpconfig.Finding) {
	const margin, longest = 10 * time.Second, 24 * time.Hour
	tree, _ := jsonx.Parse(finding.JSON, jsonx.SchemaDepth) // it was made from a tree
	for _, key := range t.timeoutKeys() {
		number, isSet := jsonx.AsObject(tree).Number(key.name)
		if !isSet {
			continue
		}
		flag, granted := "--timeout", p.options.Timeout
		if key.isForStart {
			flag, granted = "--start-timeout", p.options.StartTimeout
		}
		if text, has := flagOf(entry, flag); has {
			granted, _ = time.ParseDuration(text) // a wrong one is replaced
		}
		if needed := time.Duration(min(number*float64(key.unit), float64(longest))); needed > granted {
			granted = needed
			setFlag(entry, flag, granted.String())
		}
		entry.Set(key.name, json.Number(strconv.FormatInt(int64((granted+margin)/key.unit), 10)))
	}
}

// argumentsKey is "command" for opencode, which has the arguments in there.
func argumentsKey(entry *jsonx.Object) string {
	if entry.List("args") == nil {
		return "command"
	}
	return "args"
}

func flagOf(entry *jsonx.Object, flag string) (value string, has bool) {
	args := entry.Texts(argumentsKey(entry))
	for i, arg := range args {
		if arg == flag && i+1 < len(args) {
			value, has = args[i+1], true
		} else if rest, found := strings.CutPrefix(arg, flag+"="); found {
			value, has = rest, true
		}
	}
	return value, has
}

func setFlag(entry *jsonx.Object, flag, value string) {
	key := argumentsKey(entry)
	args := entry.List(key)
	if at := slices.Index(args, any(flag)); at >= 0 && at+1 < len(args) {
		args[at+1] = value
		return
	}
	entry.Set(key, append(args, flag, value)) // the last of a flag holds
}
