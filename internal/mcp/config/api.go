package mcpconfig

import "strings"

// An API is an entry of "apis". Its fields mean what those of openapi.Config do.
type API struct {
	Spec           string
	Refs           []string
	BaseURL        string
	TrustedOrigins []string
	Credentials    map[string]string

	IdempotencyHeader string

	// Client, if it has an ID, gets an access token for every request by OAuth's client credentials grant.
	Client APIClient

	// Unchecked sends arguments that do not fit the spec's schemas, for a spec that is wrong.
	Unchecked bool

	// revision differs once a file of the spec has been edited, so that the API is loaded again.
	revision string
}

// An APIClient is an [API]'s "oauth" object.
type APIClient struct {
	ID, Secret, TokenURL string
	Scopes               []string
	Audience             string // which some issuers want
}

func (s *Server) readAPI(entry node) {
	api := &API{Credentials: map[string]string{}, Unchecked: !entry.member("checkArguments").flag(true)}
	s.API = api
	api.IdempotencyHeader = strings.TrimSpace(entry.member("idempotencyHeader").text())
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
	if oauth := entry.member("oauth"); oauth.present() {
		api.Client = s.readAPIClient(oauth)
	}
}

// readAPIClient needs the token's URL, although the spec may have one: the secret goes only where the operator says.
func (s *Server) readAPIClient(oauth node) APIClient {
	id, secret, address := oauth.member("clientId"), oauth.member("clientSecret"), oauth.member("tokenUrl")
	if id.text() == "" || secret.text() == "" || address.text() == "" {
		oauth.fail(`"oauth" of API %q needs a "clientId", a "clientSecret" and a "tokenUrl"`, s.Name)
	}
	grant := oauth.member("grant", "grantType")
	if grant.present() && fold(grant.text()) != "clientcredentials" {
		grant.fail(`API %q has the grant %q, and an API can use only "client_credentials"`, s.Name, grant.text())
	}
	client := APIClient{
		ID:       s.expand(id),
		Secret:   s.expand(secret),
		TokenURL: s.readURL(address),
		Scopes:   readScopes(oauth.member("scopes", "scope")),
		Audience: s.expand(oauth.member("audience")),
	}
	s.hide(client.Secret, "<clientSecret>")
	warnOfUnreadKeys(oauth)
	return client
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
