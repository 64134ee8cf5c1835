// Package openapi makes a provider of a REST API, from its OpenAPI 2.0, 3.0 or 3.1 description in JSON or YAML.
//
// Each operation is a tool that takes one object: the parameters under their own names, and the request body as body.
// It returns parsed JSON, text or bytes, by the response's content type. A status from 400 is a [codemode.ToolError]
// whose data is {status, body}. See docs/openapi.md.
package openapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/names"
)

// A Config says where an API is described, and how to reach it. It needs Name, and Spec or Document.
type Config struct {
	// Name is the provider's name.
	Name string

	// Spec is the http or https URL of the description, or the path of a file.
	Spec string

	// Document, if not nil, is the description itself. Spec then only says what its relative references start from.
	Document []byte

	// Refs are the other files, folders and URLs that a $ref may read. A URL covers all below it. With none, a $ref
	// reads nothing but the description itself.
	Refs []string

	// BaseURL takes the place of the description's server, path included. Empty means the first server listed.
	BaseURL string

	// TrustedOrigins, such as "https://uploads.example.com", get the credentials too. Otherwise Headers, Credentials
	// and Authorize apply only to the origin of the base URL, and a redirect to any other origin is not followed.
	TrustedOrigins []string

	// Headers are sent with each request. A program can neither set nor read them.
	Headers map[string]string

	// Credentials has a secret for each security scheme that is named: an API key, a token, or "user:password".
	// Each is sent as its scheme says, with the operations that ask for it.
	Credentials map[string]string

	// Authorize, if not nil, is called with each request just before it is sent, to add credentials that change, or
	// that depend on [codemode.Identity] of the request's context. It may be called from many goroutines at once. Its
	// error stops the call, and the program can read it.
	Authorize func(request *http.Request) error

	// IdempotencyHeader, if not empty, carries the [codemode.Call.Key] of every write. An operation that declares an
	// Idempotency-Key gets it there anyway.
	IdempotencyHeader string

	// MaxResponse bounds the bytes of a response's body, after decompression. Zero means the default payload limit.
	MaxResponse int64

	// Transport sends the requests. Nil means one like [http.DefaultTransport], which obeys HTTPS_PROXY.
	Transport http.RoundTripper

	// OnWarning, if not nil, is told during Load of each part of the description that cannot be used.
	OnWarning func(message string)
}

// Load reads a description and returns its operations as a provider, which any number of runs may share. The context
// covers only the loading. A faulty part of the description affects only the operations that use it.
//
// The provider has OrderWrites set, and its tools EnforceSchema. GET and HEAD operations are ReadOnly.
func Load(ctx context.Context, config Config) (codemode.Provider, error) {
	if !names.IsIdentifier(config.Name) || names.Reserved(config.Name) {
		return codemode.Provider{}, fmt.Errorf("the name %q is reserved, or is not a JavaScript identifier", config.Name)
	}
	if config.Spec == "" && config.Document == nil {
		return codemode.Provider{}, errors.New("there is no spec: give a URL or a path")
	}
	client, err := newClient(config)
	if err != nil {
		return codemode.Provider{}, err
	}
	d, err := readDescription(ctx, config, client)
	if err != nil {
		return codemode.Provider{}, err
	}
	defer d.warnings.close()

	servers := newServers(d, client)
	schemes, err := readSchemes(d, config.Credentials)
	if err != nil {
		return codemode.Provider{}, err
	}
	tools, err := buildTools(d, client, servers, schemes)
	if err != nil {
		return codemode.Provider{}, err
	}
	if ctx.Err() != nil { // a $ref may have gone unread because of it
		return codemode.Provider{}, ctx.Err()
	}
	info := d.root.Object("info")
	return codemode.Provider{
		Name:        config.Name,
		Description: paragraphs(info.Text("title"), shorten(info.Text("description"), longestOverview)),
		Tools:       tools,
		OrderWrites: true,
	}, nil
}

// The bytes of prose that a model is shown. Some descriptions hold a whole manual.
const (
	longestOverview    = 1000
	longestDescription = 2000
)

func shorten(text string, limit int) string {
	text = strings.TrimSpace(text)
	if len(text) <= limit {
		return text
	}
	return names.Cut(text, limit) + "…"
}

// paragraphs joins the texts that are not empty.
func paragraphs(texts ...string) string {
	var kept []string
	for _, text := range texts {
		if text != "" {
			kept = append(kept, text)
		}
	}
	return strings.Join(kept, "\n")
}

// warnings reports each message once, and only so many in all.
type warnings struct {
	report func(message string)
	seen   map[string]bool
}

const mostWarnings = 20

func (w *warnings) add(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if w.report == nil || w.seen[message] {
		return
	}
	w.seen[message] = true
	if len(w.seen) <= mostWarnings {
		w.report(message)
	}
}

func (w *warnings) close() {
	if len(w.seen) > mostWarnings {
		w.report(fmt.Sprintf("there are %d more warnings", len(w.seen)-mostWarnings))
	}
}

func responseLimit(config Config) int64 {
	return cmp.Or(config.MaxResponse, codemode.DefaultLimits().Payload)
}
