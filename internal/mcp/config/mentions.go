package mcpconfig

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Clients restrict servers in more ways than restrictions.go can keep: by hooks, by policy files, and by a server of the
// same name in a project. One rule covers them all. Whatever mentions a server, and was not understood, may restrict it.

// A nodeID tells a member of a file from all others.
type nodeID struct {
	file   *file
	key    string
	offset int
}

func (n node) id() nodeID { return nodeID{n.file, n.key, n.offset} }

func (r *restrictions) understand(members ...node) {
	for _, member := range members {
		r.understood[member.id()] = true
	}
}

// The keys, folded, under which a mention restricts nothing: they grant, or are a client's notes of its own use.
var harmlessMentions = strings.Fields(`allow allowed allowedtools autoapprove alwaysallow enabledmcpjsonservers inputs
	history toolusage skillusage examplefiles githubrepopaths mcpcontexturis cachedchangelog cachedgrowthbookfeatures`)

// A search goes through a client's settings for one server.
type search struct {
	*restrictions
	server string

	// own is the server's entry, if that stands in these settings.
	own nodeID

	// anyHook also finds the hooks that see every tool, without naming the server.
	anyHook bool
}

// find returns the first place that may restrict the server in a way that was not understood.
func (s search) find() (node, bool) {
	for _, holder := range s.holders {
		if found, ok := s.within(holder); ok {
			return found, true
		}
	}
	return node{}, false
}

func (s search) within(n node) (node, bool) {
	if n.is('"') {
		return n, s.isMentionedIn(n.text())
	}
	for _, child := range slices.Concat(n.lenient().members(), n.lenientItems()) {
		key := fold(child.key)
		switch {
		case s.understood[child.id()], child.id() == s.own, slices.Contains(harmlessMentions, key), isComment(child.key):
		case key == "projects": // those that count are holders
		case key == fold(s.server) && isAboutServers(n.key), s.isQualifiedIn(child.key):
			return child, true
		case strings.HasPrefix(child.key, safeName(s.server)+"_") && (n.key == "tools" || n.key == "permission"): // opencode
			return child, true
		case isServer(child) && isAboutServers(n.key): // another server's arguments say nothing of this one
		case isHookBeforeTools(key):
			if hook, ok := s.hookAmong(child); ok {
				return hook, true
			}
		default:
			if found, ok := s.within(child); ok {
				return found, true
			}
		}
	}
	return n, false
}

func isAboutServers(key string) bool {
	key = fold(key)
	return strings.Contains(key, "mcp") || strings.Contains(key, "server")
}

func (s search) isMentionedIn(text string) bool {
	return strings.EqualFold(strings.TrimSpace(text), s.server) || s.isQualifiedIn(text)
}

// isQualifiedIn reports whether a text has the server's name as clients put it before a tool's, or has a pattern for the
// tools of any server. The name as a mere word is no mention: a server may be called git.
func (s search) isQualifiedIn(text string) bool {
	if !strings.ContainsAny(text, "_:/(") {
		return false
	}
	text = strings.ToLower(text)
	for _, name := range []string{strings.ToLower(s.server), strings.ToLower(safeName(s.server))} {
		for _, form := range []string{name + "__", name + "/", name + "(", name + ":", name + "_*"} {
			if strings.HasPrefix(text, form) {
				return true
			}
		}
		for _, match := range qualifiedName().FindAllStringSubmatch(text, -1) {
			if rest := match[1]; strings.Contains(rest, name) || strings.ContainsAny(rest[:1], "*.[") {
				return true
			}
		}
	}
	return false
}

// qualifiedName matches mcp__SERVER__TOOL, mcp_SERVER_TOOL, mcp:SERVER:TOOL and Mcp(SERVER:TOOL).
var qualifiedName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\bmcp(?:__?|:|\()([^\s,]+)`) })

// isHookBeforeTools knows such names as PreToolUse, BeforeTool, beforeMCPExecution and pre_mcp_tool_use.
func isHookBeforeTools(key string) bool {
	isBefore := strings.HasPrefix(key, "pre") || strings.HasPrefix(key, "before")
	return isBefore && (strings.Contains(key, "tool") || strings.Contains(key, "mcp")) || key == "permissionrequest"
}

// hookAmong returns a hook that sees the server's calls. Behind the gateway it would see only programs.
func (s search) hookAmong(hooks node) (node, bool) {
	for _, hook := range hooks.lenientItems() {
		matcher := hook.lenient().member("matcher")
		seesAll := !matcher.is('"') || !otherToolsOnly().MatchString(matcher.text())
		if _, mentions := s.within(hook); mentions || s.anyHook && seesAll {
			return hook, true
		}
	}
	return hooks, false
}

// otherToolsOnly matches a hook's pattern of which each alternative starts with a word, such as Edit|Write|Notebook.*.
var otherToolsOnly = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\^?\(?\w{4}[^|]*(\|\s*\^?\w{4}[^|]*)*$`) })
