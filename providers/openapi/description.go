package openapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/httpx"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/schema/schemaref"
	"github.com/codemode/codemode/internal/size"
	"github.com/codemode/codemode/internal/textfile"
)

type object = jsonx.Object

// maxDescription bounds the bytes of a description together with all that it refers to.
const maxDescription = 128 << 20

// A description is an OpenAPI document while it is being loaded. No tool keeps it, so its tree is freed after Load.
type description struct {
	ctx      context.Context
	client   *client
	warnings *warnings

	root     *object
	location *url.URL // a file's has the scheme "file"
	swagger  bool     // version 2.0
	modern   bool     // version 3.1 or later, whose schemas are JSON Schema 2020-12

	readable []*url.URL // Config.Refs
	refs     *schemaref.Index
	tried    map[string]error // how reading each further document went, by URL
	room     int64            // what is left of maxDescription
}

func readDescription(ctx context.Context, config Config, client *client) (*description, error) {
	d := &description{
		ctx:      ctx,
		client:   client,
		warnings: &warnings{report: config.OnWarning, seen: map[string]bool{}},
		tried:    map[string]error{},
		room:     maxDescription,
	}
	var err error
	d.location, err = locate(config.Spec)
	if err != nil {
		return nil, err
	}
	for _, ref := range config.Refs {
		place, err := locate(ref)
		if err != nil {
			return nil, err
		}
		d.readable = append(d.readable, place)
	}

	var text []byte
	if config.Document != nil {
		text, err = d.readText(bytes.NewReader(config.Document))
	} else {
		text, err = d.readSpec()
	}
	if err == nil {
		err = d.parseRoot(text)
	}
	switch {
	case err == nil:
		return d, nil
	case config.Spec == "":
		return nil, fmt.Errorf("the spec: %w", err)
	}
	return nil, fmt.Errorf("%s: %w", show(d.location), err)
}

func (d *description) parseRoot(text []byte) error {
	tree, err := parseDocument(text)
	if err != nil {
		return err
	}
	d.root = jsonx.AsObject(tree)
	version := strings.TrimSpace(scalarText(d.root.Get("openapi")))
	switch {
	case strings.HasPrefix(strings.TrimSpace(scalarText(d.root.Get("swagger"))), "2"):
		d.swagger = true
	case version == "3" || strings.HasPrefix(version, "3."):
		d.modern = version != "3" && !strings.HasPrefix(version, "3.0")
	case version != "" || d.root.Has("swagger") || d.root.Has("swaggerVersion"):
		return errors.New("its version of OpenAPI is not supported: use 2.0, 3.0 or 3.1")
	case d.root.Object("info").Has("_postman_id"):
		return errors.New("it is a Postman collection: export it as OpenAPI")
	default:
		return errors.New(`it is not an OpenAPI description: it has no "openapi" or "swagger" key`)
	}
	if d.root.Get("paths") != nil && d.root.Object("paths") == nil {
		return errors.New(`"paths" must be an object`)
	}
	d.refs = schemaref.NewAt(d.location, tree)
	return nil
}

// locate turns what the operator wrote into an absolute URL.
func locate(place string) (*url.URL, error) {
	scheme, _, isURL := strings.Cut(place, "://")
	if !isURL {
		path, err := filepath.Abs(place)
		if err != nil {
			return nil, err
		}
		return &url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}, nil
	}
	parsed, err := url.Parse(place)
	if err != nil || !httpx.IsWeb(parsed) && parsed.Scheme != "file" {
		return nil, fmt.Errorf("%s://… is not a valid http or https URL", scheme)
	}
	parsed.Fragment = ""
	return parsed, nil
}

func filePath(u *url.URL) string {
	path := filepath.FromSlash(u.Path)
	if len(path) > 1 && filepath.VolumeName(path[1:]) != "" {
		return path[1:]
	}
	return path
}

// show returns a location for a message, without the parts that may hold a secret.
func show(u *url.URL) string {
	if u.Scheme == "file" {
		return filePath(u)
	}
	return (&url.URL{Scheme: u.Scheme, Opaque: u.Opaque, Host: u.Host, Path: u.Path}).String()
}

func (d *description) readSpec() ([]byte, error) {
	if d.location.Scheme == "file" {
		return d.readFile(filePath(d.location))
	}
	return d.download(d.location, func(*url.URL) bool { return true })
}

// download gets a document. The credentials go along only to an origin that the operator gave them for.
func (d *description) download(location *url.URL, mayFollow func(*url.URL) bool) ([]byte, error) {
	accept := http.Header{"Accept": {"application/json, application/yaml, */*;q=0.5"}}
	done, err := d.client.exchange(d.ctx, &request{method: http.MethodGet, url: location, header: accept}, dispatch.Sender{}, mayFollow)
	if err != nil {
		return nil, err
	}
	response := done.response
	defer response.Body.Close()

	status := httpx.StatusLine(response.StatusCode)
	switch {
	case httpx.IsDenial(response.StatusCode) && !d.client.trusts(response.Request.URL):
		return nil, fmt.Errorf(`it answered %s. The headers are sent for a spec only if "baseUrl" or "trustedOrigins" has its origin`, status)
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("it answered %s", status)
	}
	return d.readText(response.Body)
}

func (d *description) readText(in io.Reader) ([]byte, error) {
	text, err := textfile.ReadBytes(in, d.room)
	if errors.Is(err, textfile.ErrTooLong) {
		return nil, fmt.Errorf("a spec may have %s, with all that it refers to", size.Format(maxDescription))
	}
	d.room -= int64(len(text))
	return text, withoutPath(err)
}

// parseDocument reads JSON or YAML, whatever the file is called.
func parseDocument(text []byte) (any, error) {
	start := bytes.TrimSpace(text)
	startsWith := func(prefix string) bool { return bytes.HasPrefix(start, []byte(prefix)) }
	switch {
	case len(start) == 0:
		return nil, errors.New("it is empty")
	case start[0] == '<':
		return nil, errors.New("it is HTML or XML. Give the address of the JSON or YAML file, and not of the page that shows it")
	case startsWith("```"):
		return nil, errors.New("it starts with a Markdown fence: remove that")
	case start[0] != '{' && !startsWith("//") && !startsWith("/*"):
		return parseYAML(string(text))
	}
	tree, err := jsonx.Parse(text, documentDepth)
	if err == nil || errors.Is(err, jsonx.ErrTooDeep) {
		return tree, err
	}

	// People leave comments and trailing commas in JSON. The last line may be a comment, which must be ended.
	standard, jsonErr := hujson.Standardize([]byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)) + "\n"))
	if jsonErr == nil {
		return jsonx.Parse(standard, documentDepth)
	}
	// YAML would also take broken JSON, and give it another meaning. So it is tried only if the first key is bare.
	if !bytes.HasPrefix(bytes.TrimSpace(start[1:]), []byte(`"`)) {
		tree, err = parseYAML(string(text))
		if err == nil {
			return tree, nil
		}
	}
	return nil, fmt.Errorf("it is not valid JSON: %s", strings.TrimPrefix(jsonErr.Error(), "hujson: "))
}

const documentDepth = 1000

// scalarText returns a string, a number or a boolean as text, and "" for anything else.
func scalarText(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case json.Number:
		return string(value)
	case bool:
		return fmt.Sprint(value)
	}
	return ""
}

// isTrue also takes the spellings of YAML 1.1, and a quoted word.
func isTrue(value any) bool {
	switch strings.ToLower(scalarText(value)) {
	case "true", "yes", "on":
		return true
	}
	return false
}
