package openapi

import (
	"cmp"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/codemode/codemode/internal/httpx"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
)

// follow returns the object that a value stands for, through any chain of $ref. It is nil if there is none.
func (d *description) follow(value any) *object {
	const longestChain = 32
	for range longestChain {
		o := jsonx.AsObject(value)
		if o.Text("$ref") == "" {
			return o
		}
		value = d.resolve(o)
	}
	return nil
}

// resolve returns what an object's $ref points to. If that is nothing, it warns and returns nil.
func (d *description) resolve(o *object) any {
	if target := d.refs.Target(o); target != nil {
		return target
	}
	ref, why := o.Text("$ref"), errors.New("there is nothing at that place")
	if location := d.refs.Missing(o); location != nil {
		why = cmp.Or(d.addDocument(location), why)
	}
	target := d.refs.Target(o)
	if target == nil {
		d.warnings.add("the $ref %q is left out: %v", showRef(ref), why)
	}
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

// addDocument reads another document into the index. It tries each only once.
func (d *description) addDocument(location *url.URL) error {
	if err, wasTried := d.tried[location.String()]; wasTried {
		return err
	}
	var tree any
	text, err := d.readReferenced(location)
	if err == nil {
		tree, err = parseDocument(text)
	}
	if err == nil {
		d.refs.Add(location, tree)
	}
	d.tried[location.String()] = err
	return err
}

var errNotNamed = errors.New(`it is outside the spec. To allow that, list its file, folder or URL under "refs"`)

// readReferenced reads a document if the operator named it.
func (d *description) readReferenced(location *url.URL) ([]byte, error) {
	if location.Scheme != "file" {
		if !d.mayDownload(location) {
			return nil, errNotNamed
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
			return nil, withoutPath(err)
		}
		defer file.Close()
		return d.readText(file)
	}
	return nil, errNotNamed
}

func (d *description) mayDownload(location *url.URL) bool {
	if !httpx.IsWeb(location) || hasDotSegment(location.Path) {
		return false
	}
	return slices.ContainsFunc(d.readable, func(place *url.URL) bool {
		folder := strings.TrimSuffix(place.Path, "/") + "/"
		return httpx.IsWeb(place) && origin(place) == origin(location) && strings.HasPrefix(location.Path+"/", folder)
	})
}

func (d *description) readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, withoutPath(err)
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
