package setup

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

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

	Confirm Confirming

	// Timeout and StartTimeout are the gateway's defaults. A server that had longer gets a flag.
	Timeout, StartTimeout time.Duration
}

// Confirming says before which of the calls that may write the gateway asks.
type Confirming int

// The client's own rules to ask hold in any case.
const (
	ConfirmAsClient Confirming = iota // all but those that the client made without asking
	ConfirmAll
	ConfirmNone
)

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

	// Changes says that a file is to be written. If no server moves, a gateway that is there is brought up to date.
	Changes bool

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
		case step.Changes || len(step.Staying) > 0:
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
	if len(step.Moved) == 0 && (existing == nil || gateway.isEmpty()) {
		return nil
	}
	if len(step.Moved) > 0 && findings.Excludes(name) {
		return fmt.Errorf("its settings would not let a server called %q start. Allow that name, and run this again", name)
	}

	if existing == nil && !gateway.isEmpty() {
		step.Warnings = append(step.Warnings, step.GatewayFile+" is left from before, and the servers in it are used too")
	}

	var list []string
	if existing != nil {
		list = existing.List
	}
	gatewayBefore := gateway.String()
	for _, finding := range step.Moved {
		list = finding.List
		err = p.addToGateway(gateway, doc, finding, t)
		if err != nil {
			return err
		}
		doc.remove(list, finding.Name)
		step.change.Servers = append(step.change.Servers, finding.Name)
	}
	if p.options.Confirm == ConfirmAll {
		gateway.setTop("confirm", true)
	}
	tieToClient(gateway, t, step.Moved)
	entry := p.gatewayEntry(t, step, doc, existing)
	if existing == nil {
		step.Entry = doc.add(list, name, entry)
		step.change.Gateway = name
	} else if jsonx.Format(entry) != string(existing.JSON) {
		doc.remove(list, name)
		step.Entry = doc.add(list, name, entry)
	}
	step.Changes = doc.String() != text || gateway.String() != gatewayBefore
	if !step.Changes {
		return nil
	}
	return p.draft(step, t, list, data, doc, gateway)
}

// draft notes both files as they are to be written, and how to undo that.
func (p *Plan) draft(step *Step, t target, list []string, data []byte, doc, gateway fmt.Stringer) error {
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
	s := mcpconfig.Survey{Path: t.path, Text: text, Directory: t.directory, Nested: t.nested, Settings: t.settings()}

	// A server that has moved from another of the client's lists still hides one of its name, or is hidden by it.
	for _, other := range p.options.targets() {
		if file := p.gatewayFile(other); other.id == t.id && file != p.gatewayFile(t) {
			s.Settings = append(s.Settings, file)
		}
	}
	if t.directory != "" {
		return s
	}
	for _, directory := range append(mcpconfig.Projects(t.path, text), p.options.Project) {
		for _, path := range within(directory, slices.Concat(t.projectSettings, t.project)) {
			if !slices.Contains(s.Settings, path) {
				s.Elsewhere = append(s.Elsewhere, path)
			}
		}
	}
	return s
}

func sum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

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

// HasChanges reports whether any file would change.
func (p *Plan) HasChanges() bool {
	return slices.ContainsFunc(p.Steps, func(step *Step) bool { return step.Changes })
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
		if !step.Changes {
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
