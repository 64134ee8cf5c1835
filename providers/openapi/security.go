package openapi

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
)

// A credential is a secret in its place: a header, the query or a cookie.
type credential struct{ in, name, value string }

// schemes are the security schemes for which the operator gave a secret.
type schemes struct {
	root   *object
	byName map[string]credential
}

func readSchemes(d *description, secrets map[string]string) (*schemes, error) {
	declared := d.root.Object("components").Object("securitySchemes")
	if d.swagger {
		declared = d.root.Object("securityDefinitions")
	}
	s := &schemes{root: d.root, byName: map[string]credential{}}
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		if !declared.Has(name) {
			return nil, fmt.Errorf("the spec has no security scheme %q%s", name, names.Suggest(name, declared.Keys()))
		}
		found, err := credentialFor(d.follow(declared.Get(name)), secrets[name])
		if err != nil {
			return nil, fmt.Errorf("the credential for %q cannot be used: %w", name, err)
		}
		s.byName[name] = found
	}
	return s, nil
}

func credentialFor(scheme *object, secret string) (credential, error) {
	if secret == "" || !httpguts.ValidHeaderFieldValue(secret) {
		return credential{}, errors.New("it is empty, or has a line break or another control character")
	}
	kind := strings.ToLower(scheme.Text("type"))
	if kind == "http" {
		kind = strings.ToLower(scheme.Text("scheme"))
	}
	switch kind {
	case "apikey":
		found := credential{scheme.Text("in"), scheme.Text("name"), secret}
		if found.in == inHeader && isHeaderName(found.name) || (found.in == inQuery || found.in == inCookie) && found.name != "" {
			return found, nil
		}
		return credential{}, errors.New("its scheme does not say where the key goes")
	case "basic":
		if !strings.Contains(secret, ":") {
			return credential{}, errors.New(`write it as "user:password"`)
		}
		return credential{inHeader, "Authorization", "Basic " + base64.StdEncoding.EncodeToString([]byte(secret))}, nil
	case "bearer", "oauth2", "openidconnect":
		return credential{inHeader, "Authorization", "Bearer " + strings.TrimPrefix(secret, "Bearer ")}, nil
	}
	return credential{}, fmt.Errorf(`its scheme is of the kind %q, which is not supported. Set "headers" instead`, kind)
}

// of returns the credentials for an operation: those of its first requirement that can be met in full. Failing that,
// it returns what there is for any of them, since Headers or Authorize may supply the rest.
func (s *schemes) of(own *object) []credential {
	holder := own
	if !own.Has("security") {
		holder = s.root
	}
	if !holder.Has("security") {
		// Many descriptions declare their schemes and never say where they apply.
		return s.available(slices.Sorted(maps.Keys(s.byName)))
	}
	var partial []credential
	for _, requirement := range holder.List("security") {
		needed := jsonx.AsObject(requirement).Keys()
		found := s.available(needed)
		if len(found) > 0 && len(found) == len(needed) {
			return found
		}
		if partial == nil {
			partial = found
		}
	}
	return partial
}

func (s *schemes) available(needed []string) (found []credential) {
	for _, name := range needed {
		if c, ok := s.byName[name]; ok {
			found = append(found, c)
		}
	}
	return found
}
