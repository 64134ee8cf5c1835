package mcpconfig

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A layout says where a file has its parts, which differs from client to client.
type layout struct {
	entries  []entry
	settings node // the top level, without any servers that stand there
	project  node // the settings for the working directory, in Claude Code's file
}

// An entry is a member of a list of servers, or of "apis".
type entry struct {
	node
	list  []string // the keys that lead to its list, as the file spells them
	isAPI bool
}

func (f *file) layout(root node, directory string) layout {
	l := layout{settings: root}
	mcp := root.member("mcp").lenient()
	lists := []node{root.member("mcpServers"), root.member("servers"), root.member("contextServers")}
	apis := root.member("apis")
	l.project = projectOf(root, directory)
	own := entriesOf(l.project.member("mcpServers"), "projects", l.project.key)
	for _, list := range lists {
		l.entries = append(l.entries, entriesOf(list)...)
	}
	l.entries = append(l.entries, entriesOf(mcp.member("servers"), mcp.key)...)
	l.entries = append(l.entries, serversAmong(mcp, mcp.key)...) // opencode

	isListed := slices.ContainsFunc(lists, node.present) || apis.present() || mcp.present() || root.member("projects").is('{')
	if !isListed && l.entries == nil {
		l.entries = serversAmong(root)
		l.settings = root.without(isServer)
	}
	if !isListed && l.entries == nil {
		root.fail(`there is no "mcpServers" or "servers" object, and no "apis"%s`, suggestList(root))
	}

	// A project's server hides the user's of the same name.
	l.entries = slices.DeleteFunc(l.entries, func(e entry) bool {
		return slices.ContainsFunc(own, func(other entry) bool { return other.key == e.key })
	})
	l.entries = append(l.entries, own...)
	for _, api := range entriesOf(apis) {
		l.entries = append(l.entries, entry{node: api.node, isAPI: true})
	}

	f.inputs = slices.Concat(l.settings.member("inputs").lenientItems(), mcp.member("inputs").lenientItems())
	if folder := l.settings.member("workspaceFolder"); folder.is('"') {
		f.workspaceFolder = f.pathOf(folder.text())
	}
	return l
}

// entriesOf takes the keys that lead to the object that holds the list.
func entriesOf(list node, above ...string) (entries []entry) {
	for _, member := range list.members() {
		if member.is('{') || !isComment(member.key) {
			entries = append(entries, entry{node: member, list: slices.Concat(above, []string{list.key})})
		}
	}
	return entries
}

// serversAmong returns the members that can only be servers, where settings may stand beside them.
func serversAmong(holder node, list ...string) (entries []entry) {
	for _, member := range holder.members() {
		if member.key != "servers" && isServer(member) {
			entries = append(entries, entry{node: member, list: list})
		}
	}
	return entries
}

func isServer(n node) bool {
	return slices.ContainsFunc(n.lenient().members(), func(member node) bool {
		return slices.Contains([]string{"command", "url", "serverurl", "httpurl"}, fold(member.key)) || fold(member.key) == "transport" && isServer(member)
	})
}

func isComment(key string) bool { return strings.IndexAny(key, "_/#$") == 0 || fold(key) == "comment" }

func suggestList(root node) string {
	for _, member := range root.members() {
		if nearest := nearestKey(member.key, []string{"mcpServers", "servers", "apis"}); nearest != "" {
			return `. Is "` + member.key + `" meant to be "` + nearest + `"?`
		}
	}
	return ""
}

// projectOf returns what Claude Code keeps for a directory: under its own path, or else under its repository's.
func projectOf(root node, directory string) node {
	projects := root.member("projects").lenient()
	for _, candidate := range []string{directory, repositoryOf(directory)} {
		for _, project := range projects.members() {
			if candidate != "" && isSamePath(project.key, candidate) {
				return project.lenient()
			}
		}
	}
	return node{file: root.file}
}

func repositoryOf(directory string) string {
	for ; directory != "" && directory != filepath.Dir(directory); directory = filepath.Dir(directory) {
		if _, err := os.Stat(filepath.Join(directory, ".git")); err == nil {
			return directory
		}
	}
	return ""
}

// isSamePath sees through symbolic links, but only for paths that end alike: a file may list hundreds of projects,
// some on drives that are slow to answer.
func isSamePath(a, b string) bool {
	if filepath.Clean(a) == filepath.Clean(b) {
		return true
	}
	resolved, err := filepath.EvalSymlinks(b)
	if err != nil || !filepath.IsAbs(a) || !strings.EqualFold(filepath.Base(a), filepath.Base(resolved)) {
		return false
	}
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// pathOf returns a path that is written relative to the file.
func (f *file) pathOf(path string) string {
	path = home(path)
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(f.folder(), path)
}
