package setup

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/codemode/codemode/internal/jsonx"
	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
	"github.com/codemode/codemode/internal/names"
)

// Options say what to set up.
type Options struct {
	Places

	// Command is the path by which clients are to start codemode.
	Command string

	// Clients and Files narrow the search. Files need not be in a usual place.
	Clients, Files []string

	// ConfirmWrites has the gateway ask before each call that may write.
	ConfirmWrites bool
}

// A Plan is what would change. Making one changes nothing.
type Plan struct {
	Steps []*Step

	options Options
	files   *drafts
}

// A Step is the change to one list of servers.
type Step struct {
	Client, File string

	// Err says why the file is left alone. The rest is then unset.
	Err error

	Moved    []mcpconfig.Finding
	Staying  []mcpconfig.Finding // each with its Obstacle
	Warnings []string

	// GatewayFile gets the servers. Entry, unless the list has it already, is what takes their place.
	GatewayFile, Entry string

	// Shared says that the file is in a project, where others may use it too.
	Shared bool

	// Backup is set by [Plan.Apply].
	Backup string

	change change
	before []byte
}

// NewPlan looks at the clients' files. It has a step for each that lists a server other than the gateway.
func NewPlan(options Options) (*Plan, error) {
	targets, err := options.chosenTargets()
	if err != nil {
		return nil, err
	}
	p := &Plan{options: options, files: newDrafts()}
	for _, t := range targets {
		step := &Step{Client: t.title, File: t.path, Shared: t.directory != "" && !t.nested}
		err := p.plan(step, t)
		switch {
		case errors.Is(err, fs.ErrNotExist) && options.Files == nil:
		case err != nil && t.nested: // the step before has said it
		case err != nil:
			p.Steps = append(p.Steps, &Step{Client: t.title, File: t.path, Err: err})
		case len(step.Moved)+len(step.Staying) > 0:
			p.Steps = append(p.Steps, step)
		}
	}
	return p, nil
}

func (o Options) chosenTargets() ([]target, error) {
	for _, id := range o.Clients {
		if !slices.Contains(Clients(), id) {
			return nil, fmt.Errorf("there is no client %q%s", id, names.Suggest(id, Clients()))
		}
	}
	usual := slices.DeleteFunc(o.targets(), func(t target) bool { return o.Clients != nil && !slices.Contains(o.Clients, t.id) })
	if o.Files == nil {
		return usual, nil
	}
	var chosen []target
	for _, file := range o.Files {
		path, err := filepath.Abs(file)
		if err != nil {
			return nil, err
		}
		known := slices.DeleteFunc(slices.Clone(usual), func(t target) bool { return t.path != path })
		if len(known) == 0 {
			known = []target{{client: client{id: "file", title: "A client"}, path: path}}
		}
		chosen = append(chosen, known...)
	}
	return chosen, nil
}

func (p *Plan) plan(step *Step, t target) error {
	data, err := p.files.read(t.path)
	if err != nil {
		return err
	}
	text, err := textOf(t.path, data)
	if err != nil || strings.TrimSpace(text) == "" {
		return err
	}
	findings, err := p.survey(t, text).Run()
	if err != nil {
		return err
	}
	step.Warnings = findings.Warnings
	step.GatewayFile = p.gatewayFile(t)
	if strings.HasPrefix(t.path, p.options.folder()+string(filepath.Separator)) {
		return errors.New("it is the gateway's own file")
	}

	doc, err := parseDocument(t.path, text)
	if err != nil {
		return err
	}
	gateway, err := p.gatewayDocument(step.GatewayFile)
	if err != nil {
		return err
	}
	name, existing := sortEntries(step, t, findings, doc, gateway)
	if len(step.Moved) == 0 {
		return nil
	}
	if findings.Excludes(name) {
		return fmt.Errorf("its settings would not let a server called %q start. Allow that name, and run this again", name)
	}

	if existing == nil && gateway.object(gatewayList) != nil && len(gateway.object(gatewayList).Members) > 0 {
		step.Warnings = append(step.Warnings, step.GatewayFile+" is left from before, and the servers in it are used too")
	}

	list := step.Moved[0].List
	for _, finding := range step.Moved {
		err = addToGateway(gateway, doc, finding, t)
		if err != nil {
			return err
		}
		doc.remove(list, finding.Name)
		step.change.Servers = append(step.change.Servers, finding.Name)
	}
	if p.options.ConfirmWrites {
		gateway.setTop("confirm", true)
	}
	entry := p.gatewayEntry(t, step, doc, existing)
	if existing == nil {
		step.Entry = doc.add(list, name, entry)
		step.change.Gateway = name
	} else if jsonx.Format(entry) != string(existing.JSON) {
		doc.remove(list, name)
		step.Entry = doc.add(list, name, entry)
	}

	// What is about to be written must read back as a file of servers.
	if _, err := p.survey(t, doc.String()).Run(); err != nil {
		return fmt.Errorf("it cannot be edited safely: %w", err)
	}
	after := encodeLike(data, doc.String())
	step.before = data
	step.change.File, step.change.List, step.change.GatewayFile = t.path, list, step.GatewayFile
	step.change.FileSum, step.change.GatewaySum = sum(after), sum([]byte(gateway.String()))
	if before, err := p.files.read(step.GatewayFile); err == nil {
		step.change.GatewaySumBefore = sum(before)
	}
	p.files.write(step.GatewayFile, []byte(gateway.String()))
	p.files.write(t.path, after)
	return nil
}

func (p *Plan) survey(t target, text string) mcpconfig.Survey {
	s := mcpconfig.Survey{Path: t.path, Text: text, Directory: t.directory, Nested: t.nested, Settings: t.userSettings}
	projectFiles := slices.Concat(t.projectSettings, t.project)
	if t.directory != "" {
		s.Settings = slices.Concat(s.Settings, t.user, within(t.directory, t.projectSettings))
		return s
	}
	for _, directory := range append(mcpconfig.Projects(t.path, text), p.options.Project) {
		for _, path := range within(directory, projectFiles) {
			if path != t.path && !slices.Contains(t.userSettings, path) {
				s.Elsewhere = append(s.Elsewhere, path)
			}
		}
	}
	return s
}

// folder holds the gateway's files, the backups and the record. They may have secrets, so none goes into a project.
func (p Places) folder() string { return filepath.Join(p.Config, "codemode") }

func (p *Plan) gatewayFile(t target) string {
	name := t.id
	if t.directory != "" || len(t.user) == 0 || t.path != t.user[0] {
		name += "-" + sum([]byte(t.path + "\x00" + t.directory))[:8]
	}
	return filepath.Join(p.options.folder(), "servers", name+".json")
}

func sum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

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

// sortEntries decides which servers move. It returns the name of the gateway's entry, and that entry if it is there.
func sortEntries(step *Step, t target, findings *mcpconfig.Findings, doc document, gateway *jsonDocument) (string, *mcpconfig.Finding) {
	var existing *mcpconfig.Finding
	taken := map[string]bool{}
	for _, finding := range findings.Entries {
		isTwice := taken[finding.Name]
		taken[finding.Name] = true
		switch server := finding.Server; {
		case server != nil && slices.Contains(server.Args, step.GatewayFile):
			existing = &finding
			continue
		case server != nil && server.IsGateway():
			continue
		case finding.Obstacle != "":
		case isTwice || len(step.Moved) > 0 && !slices.Equal(finding.List, step.Moved[0].List):
			finding.Obstacle = "the file has more than one list of servers, or has this name twice"
		case !doc.canRemove(finding.List, finding.Name):
			finding.Obstacle = "it is inside an inline table"
		case gateway.has(gatewayList, finding.Name) && !gateway.hasSame(finding):
			finding.Obstacle = "the gateway's file has another server of that name"
		default:
			step.Moved = append(step.Moved, finding)
			continue
		}
		step.Staying = append(step.Staying, finding)
	}
	if existing != nil {
		return existing.Name, existing
	}
	name := t.gatewayName()
	for n := 2; taken[name]; n++ {
		name = fmt.Sprintf("%s-%d", t.gatewayName(), n)
	}
	return name, nil
}

// addToGateway copies an entry as it is written, with its comments and its variables, and adds what it would lose.
func addToGateway(gateway *jsonDocument, from document, finding mcpconfig.Finding, t target) error {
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
	for _, policy := range finding.Outside {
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
func policyJSON(policy mcpconfig.Policy) []any {
	keys := map[string]any{}
	for key, patterns := range map[string][]string{"allow": policy.Allow, "deny": policy.Deny, "confirm": policy.Confirm} {
		if patterns != nil {
			keys[key] = patterns
		}
	}
	if policy.ReadOnly {
		keys["readOnly"] = true
	}
	if policy.ConfirmWrites {
		return []any{keys, map[string]any{"confirm": true}}
	}
	return []any{keys}
}

// gatewayEntry returns the entry that starts the gateway, in the shape that the list has. It hands on the variables
// that the servers read, since many clients give a server only those that its entry names.
func (p *Plan) gatewayEntry(t target, step *Step, doc document, existing *mcpconfig.Finding) *jsonx.Object {
	entry := p.newGatewayEntry(t, step)
	if existing != nil {
		tree, _ := jsonx.Parse(existing.JSON, jsonx.SchemaDepth) // it was made from a tree
		entry = jsonx.AsObject(tree)
	}
	needed := map[string]bool{}
	for _, finding := range step.Moved {
		for _, name := range finding.Variables {
			needed[name] = true
		}
	}
	_, isTOML := doc.(*tomlDocument)
	for _, name := range slices.Sorted(maps.Keys(needed)) {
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

// HasChanges reports whether any server would move.
func (p *Plan) HasChanges() bool {
	return slices.ContainsFunc(p.Steps, func(step *Step) bool { return len(step.Moved) > 0 })
}

// Apply makes the changes. The backups and the record come first, so that whatever is interrupted can be undone.
func (p *Plan) Apply() error {
	err := p.files.checkUnchanged()
	if err != nil {
		return err
	}
	r, err := readRecord(p.options.Places)
	if err != nil {
		return err
	}
	for _, step := range p.Steps {
		if len(step.Moved) == 0 {
			continue
		}
		step.Backup, err = p.options.backUp(step.File, step.before)
		if err != nil {
			return err
		}
		step.change.Backup = step.Backup
		r.Changes = append(r.Changes, step.change)
	}
	err = r.write(p.options.Places)
	if err != nil {
		return err
	}
	return p.files.commit(p.options.folder())
}
