package mcpconfig

import "strings"

// An API is an entry of "apis". Its fields mean what those of openapi.Config do.
type API struct {
	Spec           string
	Refs           []string
	BaseURL        string
	TrustedOrigins []string
	Credentials    map[string]string

	// Unchecked sends arguments that do not fit the spec's schemas, for a spec that is wrong.
	Unchecked bool

	// revision differs once a file of the spec has been edited, so that the API is loaded again.
	revision string
}

func (s *Server) readAPI(entry node) {
	api := &API{Credentials: map[string]string{}, Unchecked: !entry.member("checkArguments").flag(true)}
	s.API = api
	spec := entry.member("spec")
	if strings.TrimSpace(spec.text()) == "" {
		entry.fail(`API %q needs a "spec": the URL or the path of its OpenAPI description`, s.Name)
		return
	}
	api.Spec = s.readLocation(spec)
	for _, ref := range entry.member("refs").items() {
		api.Refs = append(api.Refs, s.readLocation(ref))
	}
	if base := entry.member("baseUrl"); base.present() {
		api.BaseURL = s.readURL(base)
	}
	for _, origin := range entry.member("trustedOrigins").items() {
		api.TrustedOrigins = append(api.TrustedOrigins, s.readURL(origin))
	}
	s.readHeaders(entry)
	for _, credential := range entry.member("credentials").members() {
		secret := strings.TrimSpace(s.expandValue(credential))
		api.Credentials[credential.key] = secret
		s.hide(secret, "<"+credential.key+">")
	}
}

// readLocation reads a URL, or a path relative to the file.
func (s *Server) readLocation(n node) string {
	location := strings.TrimSpace(s.expand(n))
	if strings.Contains(location, "://") {
		return location
	}
	path := n.file.pathOf(location)
	s.API.revision += n.file.sources.add(path)
	return path
}
