package openapi

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/codemode/codemode/internal/httpx"
	"github.com/codemode/codemode/internal/jsonx"
)

// servers decides where each operation's requests go.
type servers struct {
	description *description
	client      *client
	base        *url.URL   // nil if there is none
	replaced    []*url.URL // the description's own servers, if the operator gave a base URL
	hint        string
}

// newServers also has the client trust the base URL's origin.
func newServers(d *description, client *client) *servers {
	s := &servers{description: d, client: client}
	listed := s.list(d.root)
	if d.swagger {
		listed = parseServers(d.swaggerServer(d.root.Texts("schemes")))
	}
	if len(listed) == 0 {
		listed = parseServers("/")
	}
	if client.base == nil {
		s.base = firstUsable(listed, d.location)
		if s.base != nil {
			client.trusted[origin(s.base)] = true
		}
		return s
	}

	s.base = client.base
	s.replaced = listed
	ownPath := "/" + strings.Trim(listed[0].Path, "./")
	switch {
	case s.base.Path != "" || ownPath == "/":
	case listed[0].Host == "":
		// The description says "this path, on whichever host", and the operator has given only the host.
		s.base = below(s.base, ownPath)
	default:
		s.hint = fmt.Sprintf(`"baseUrl" has no path, while the spec's server has %s`, ownPath)
	}
	return s
}

// list returns the servers that an object names, with each variable at its default. They may be relative.
func (s *servers) list(holder *object) []*url.URL {
	var addresses []string
	for _, item := range holder.List("servers") {
		server := jsonx.AsObject(item)
		address := strings.TrimSpace(server.Text("url"))
		variables := server.Object("variables")
		for _, name := range variables.Keys() {
			address = strings.ReplaceAll(address, "{"+name+"}", scalarText(variables.Object(name).Get("default")))
		}
		if server.Has("url") && !strings.Contains(address, "{") {
			addresses = append(addresses, address)
		}
	}
	return parseServers(addresses...)
}

func parseServers(addresses ...string) (parsed []*url.URL) {
	for _, address := range addresses {
		server, err := url.Parse(address)
		if err == nil {
			parsed = append(parsed, server)
		}
	}
	return parsed
}

// firstUsable returns the first server that is an http or https URL, once it is resolved.
func firstUsable(listed []*url.URL, from *url.URL) *url.URL {
	for _, server := range listed {
		resolved := from.ResolveReference(server)
		if server.Host != "" && resolved.Scheme == "file" {
			resolved.Scheme = "https" // it was written //host/path
		}
		if httpx.IsWeb(resolved) {
			resolved.RawQuery = server.RawQuery // never that of the spec's own address
			return resolved
		}
	}
	return nil
}

// of returns an operation's server, and what may be wrong with it if it answers 404.
func (s *servers) of(declared declaration) (server *url.URL, hint string) {
	listed := s.list(declared.own)
	if len(listed) == 0 {
		listed = s.list(declared.item)
	}
	if len(listed) == 0 {
		if s.base == nil {
			s.description.warnings.add(`the spec names no server that can be reached: set "baseUrl"`)
		}
		return s.base, s.hint
	}

	from := s.base
	if from == nil {
		from = s.description.location
	}
	server = firstUsable(listed, from)
	if server == nil {
		s.description.warnings.add(`%s %s names no server that can be reached: set "baseUrl"`, declared.method, declared.path)
		return nil, ""
	}
	server = s.rebase(server)
	if !s.client.trusts(server) && s.client.hasCredentials {
		s.description.warnings.add(`some operations go to %s, without the headers and credentials. To send those, list it under "trustedOrigins"`, origin(server))
	}
	return server, ""
}

// rebase moves an operation's own server along, if it is on a host that the base URL has replaced.
func (s *servers) rebase(server *url.URL) *url.URL {
	for _, replaced := range s.replaced {
		if !httpx.IsWeb(replaced) || origin(replaced) != origin(server) {
			continue
		}
		rest, isBelow := strings.CutPrefix(server.Path+"/", strings.TrimSuffix(replaced.Path, "/")+"/")
		if isBelow && rest == "" {
			return s.base
		}
		if isBelow {
			return below(s.base, rest)
		}
		moved := *s.base
		moved.Path = server.Path
		moved.RawPath = server.RawPath
		return &moved
	}
	return server
}

func below(base *url.URL, path string) *url.URL {
	joined := *base
	joined.Path = strings.TrimSuffix(base.Path, "/") + "/" + strings.Trim(path, "/")
	joined.RawPath = ""
	return &joined
}

// origin returns a URL's scheme, host and port, in one spelling.
func origin(u *url.URL) string {
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
}
