package openapi

import (
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
)

// follow returns the object that a value stands for, through any chain of $ref. It is nil if there is none.
func (d *description) follow(value any) *object {
	const longestChain = 32
	for range longestChain {
		o := jsonx.AsObject(value)
		ref := o.Text("$ref")
		if ref == "" {
			return o
		}
		value = d.resolve(ref)
	}
	return nil
}

// resolve returns what one $ref points to. If that is nothing, it warns and returns nil.
func (d *description) resolve(ref string) any {
	target, known := d.targets[ref]
	if known {
		return target
	}
	target, err := d.lookUp(ref)
	if err != nil {
		d.warnings.add("the $ref %q is left out: %v", showRef(ref), err)
	}
	d.targets[ref] = target
	return target
}

func showRef(ref string) string {
	address, fragment, hasFragment := strings.Cut(ref, "#")
	parsed, err := url.Parse(address)
	if err == nil && parsed.IsAbs() {
		address = show(parsed)
	}
	if hasFragment {
		address += "#" + fragment
	}
	return names.Cut(address, 512)
}

func (d *description) lookUp(ref string) (any, error) {
	address, fragment, _ := strings.Cut(ref, "#")
	var tree any = d.root
	if address != "" {
		location, err := d.location.Parse(address)
		if err != nil {
			return nil, errors.New("it is not a valid URL")
		}
		found := d.document(location)
		if found.err != nil {
			return nil, found.err
		}
		tree = found.tree
	}
	target := jsonx.Resolve(tree, "#"+fragment)
	if target == nil {
		return nil, errors.New("there is nothing at that place")
	}
	return target, nil
}

// document returns another document, which it reads the first time.
func (d *description) document(location *url.URL) document {
	found, known := d.documents[location.String()]
	if known {
		return found
	}
	text, err := d.readReferenced(location)
	if err == nil {
		found.tree, err = parseDocument(text)
	}
	found.err = err
	d.documents[location.String()] = found
	d.anchor(found.tree, scope{location, found.tree})
	return found
}

// A scope is what a relative $ref starts from: its document, or a schema with an $id.
type scope struct {
	location *url.URL
	tree     any
}

// anchor makes each $ref in a tree mean the same wherever it is read, and notes the schemas that have an $id.
func (d *description) anchor(tree any, scopes ...scope) {
	items, _ := tree.([]any)
	for _, item := range items {
		d.anchor(item, scopes...)
	}
	o := jsonx.AsObject(tree)
	if o == nil {
		return
	}
	id, _, _ := strings.Cut(o.Text("$id"), "#")
	location, err := scopes[len(scopes)-1].location.Parse(id)
	if id != "" && err == nil {
		scopes = append(slices.Clip(scopes), scope{location, o})
		if _, taken := d.documents[location.String()]; !taken {
			d.documents[location.String()] = document{tree: o}
		}
	}
	if ref := o.Text("$ref"); ref != "" {
		o.Set("$ref", d.absolute(ref, scopes))
	}
	for _, key := range o.Keys() {
		d.anchor(o.Get(key), scopes...)
	}
}

func (d *description) absolute(ref string, scopes []scope) string {
	address, fragment, _ := strings.Cut(ref, "#")
	from := scopes[len(scopes)-1]

	// Generators write an $id on a schema, and go on referring to "#/components/…" of the document around it.
	if address == "" && len(scopes) > 1 && jsonx.Resolve(from.tree, ref) == nil {
		from = scopes[0]
	}
	location, err := from.location.Parse(address)
	if err != nil || from.location == d.location {
		return ref
	}
	return location.String() + "#" + fragment
}

var errNotNamed = errors.New(`it is outside the spec. To allow that, list its file, folder or URL under "refs"`)

// readReferenced reads a document if the operator named it.
func (d *description) readReferenced(location *url.URL) (string, error) {
	if location.Scheme != "file" {
		if !d.mayDownload(location) {
			return "", errNotNamed
		}
		return d.download(location, d.mayDownload)
	}
	for _, place := range d.readable {
		if place.Scheme != "file" || location.Host != "" {
			continue
		}
		inside, err := filepath.Rel(filePath(place), filePath(location))
		if err != nil || !filepath.IsLocal(inside) {
			continue
		}
		if inside == "." {
			return d.readFile(filePath(place))
		}
		// This refuses a symbolic link that leads out of the folder.
		file, err := os.OpenInRoot(filePath(place), inside)
		if err != nil {
			return "", withoutPath(err)
		}
		defer file.Close()
		return d.readText(file)
	}
	return "", errNotNamed
}

func (d *description) mayDownload(location *url.URL) bool {
	if !isHTTP(location) || hasDotSegment(location.Path) {
		return false
	}
	return slices.ContainsFunc(d.readable, func(place *url.URL) bool {
		folder := strings.TrimSuffix(place.Path, "/") + "/"
		return isHTTP(place) && origin(place) == origin(location) && strings.HasPrefix(location.Path+"/", folder)
	})
}

func (d *description) readFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", withoutPath(err)
	}
	defer file.Close()
	return d.readText(file)
}

// withoutPath is for an error whose file the message names already.
func withoutPath(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}
