package mcpconfig

import (
	"path/filepath"
	"slices"
	"strings"
)

// A Survey looks at a client's file to find the servers that would mean the same in a file of our own.
type Survey struct {
	Path, Text string

	// Directory is the project that the servers are for. It is empty if they are the user's, for all projects.
	Directory string

	// Nested looks at the servers that Claude Code keeps for Directory, in place of those at the top level.
	Nested bool

	// Settings are other files whose restrictions hold for these servers. Those of Elsewhere hold only in some projects.
	// None of them need exist.
	Settings, Elsewhere []string
}

// Findings are the result of a [Survey].
type Findings struct {
	Entries []Finding

	// Warnings are about restrictions that are not understood, and belong to no one entry.
	Warnings []string

	restrictions *restrictions
}

// Excludes reports whether the client would refuse to start a server of this name.
func (f *Findings) Excludes(name string) bool { return f.restrictions.excludes(name) }

// A Finding is one entry.
type Finding struct {
	Name string
	List []string // the keys that lead to its list
	JSON []byte   // the entry without comments, even if the file is TOML

	// Obstacle, if not empty, says why the entry would not mean the same in another file. The rest may then be unset.
	Obstacle string

	Server        *Server
	Outside       []Policy // the restrictions on it that stand outside it
	Variables     []string // of the environment, which it reads
	UsesWorkspace bool
	Approved      []string // patterns of the tools that the client calls without asking
}

// Run returns an error if any of the files is there and cannot be read, since it may hold a restriction.
func (s Survey) Run() (*Findings, error) {
	f := newFile(s.Path)
	root := f.parse(s.Text)
	if f.err != nil {
		return nil, f.err
	}
	l := f.layout(root, s.Directory)
	if len(l.entries) == 0 {
		return &Findings{}, nil // most of these files have other settings too, and need not list servers
	}
	f.workspaceFolder = s.Directory

	holders, files, err := settingsIn(slices.DeleteFunc(slices.Clone(s.Settings), func(path string) bool { return path == s.Path }), s.Directory, sources{})
	if err != nil {
		return nil, err
	}
	var others []node
	if s.Directory == "" {
		var more []*file
		others, more, err = settingsIn(s.Elsewhere, "", sources{})
		if err != nil {
			return nil, err
		}
		files = append(files, more...)
		for _, project := range root.member("projects").lenient().members() {
			others = append(others, project.lenient())
		}
	}
	found := &Findings{restrictions: readRestrictions(append(holders, l.settings, l.project)...)}
	elsewhere := readRestrictions(others...)
	shared := readPolicy(l.settings)
	if filepath.Base(f.folder()) == ".gemini" {
		shared.Allow = nil // there "allowedTools" are those that need no confirmation
	}
	warnOfSettings(l.settings)

	for _, e := range l.entries {
		if !e.isAPI && (len(e.list) > 0 && e.list[0] == "projects") == s.Nested {
			finding := s.examine(e, found.restrictions, elsewhere)
			finding.Outside = append(appendPolicy(nil, shared), found.restrictions.policies(e.key)...)
			found.Entries = append(found.Entries, finding)
		}
	}
	for _, each := range append(files, f) {
		if each.err != nil {
			return nil, each.err
		}
		found.Warnings = append(found.Warnings, each.warnings...)
	}
	return found, nil
}

func (s Survey) examine(e entry, here, elsewhere *restrictions) Finding {
	own := e.id()

	// The entry gets a file of its own, so that its mistakes and its needs are not the others'.
	f := *e.file
	f.err, f.warnings, f.variables = nil, nil, nil
	f.usesWorkspace, f.usesEditor = false, false
	e.file = &f

	finding := Finding{Name: e.key, List: e.list, JSON: e.json()}
	if isDisabled(e.node) || here.excludes(e.key) {
		finding.Obstacle = "it is turned off"
		return finding
	}
	finding.Server = readEntry(e, node{file: &f})
	finding.Variables = f.variables
	finding.UsesWorkspace = f.usesWorkspace
	finding.Approved = approvedTools(e, here.holders)
	mention, isMentioned := search{here, e.key, own, true}.find()
	if !isMentioned {
		mention, isMentioned = search{elsewhere, e.key, own, true}.find()
	}
	switch {
	case f.err != nil:
		finding.Obstacle = strings.TrimPrefix(f.err.Error(), f.path+": ")
	case f.warnings != nil:
		finding.Obstacle = strings.TrimPrefix(f.warnings[0], f.path+": ")
	case f.usesEditor || f.usesWorkspace && s.Directory == "":
		finding.Obstacle = "it has a value that only the client can fill in"
	case elsewhere.excludes(e.key) || elsewhere.policies(e.key) != nil:
		finding.Obstacle = "it is restricted in some projects, and the gateway cannot tell them apart"
	case filepath.Base(s.Path) == ".mcp.json" && awaitsApproval(e.key, here.holders):
		finding.Obstacle = "you have not approved it in the client, and the gateway would start it"
	case isMentioned:
		finding.Obstacle = mention.place() + "this may restrict or hide it, and would not hold behind the gateway"
	}
	return finding
}

// Projects returns the directories that Claude Code's file has settings for.
func Projects(path, text string) (directories []string) {
	for _, project := range newFile(path).parse(text).lenient().member("projects").lenient().members() {
		directories = append(directories, project.key)
	}
	return directories
}

// IsGateway reports whether an entry starts `codemode mcp`.
func (s *Server) IsGateway() bool {
	isOurs := func(word string) bool { return strings.HasPrefix(filepath.Base(word), "codemode") }
	at := slices.Index(s.Args, "mcp")
	return at >= 0 && (isOurs(s.Command) || slices.ContainsFunc(s.Args[:at], isOurs))
}
