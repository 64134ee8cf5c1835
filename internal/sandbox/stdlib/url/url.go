// Package url stands behind the guest's URL and URLPattern.
//
// The parser is our own. The Go libraries for these standards lag behind the public test vectors, and compile a
// pattern to Go's regular expressions where the standard has JavaScript's. Every function here takes time in
// proportion to its input, but for Punycode, whose input has a small bound of its own. Nothing is kept between calls.
package url

import (
	"errors"
	"fmt"
	"strings"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/sandbox/stdlib"
)

func init() {
	stdlib.Register("url.parse", serveParse)
	stdlib.Register("url.set", serveSet)
	stdlib.Register("url.pattern", servePattern)
	stdlib.Register("url.components", serveComponents)
}

// serveParse takes an input and perhaps a base, and returns the URL's fields, or undefined if it is none.
func serveParse(call *stdlib.Call) (engine.Value, error) {
	texts, err := readTexts(call, 2)
	var u, base *record
	if err == nil && call.Arg(1).Kind == engine.String {
		base, err = parse(texts[1], nil)
	}
	if err == nil {
		u, err = parse(texts[0], base)
	}
	switch {
	case errors.Is(err, errInvalid):
		return engine.Value{}, nil
	case err != nil:
		return engine.Value{}, err
	}
	return u.fields(), nil
}

// serveSet takes a URL's fields, an attribute and its value, and returns the new fields.
func serveSet(call *stdlib.Call) (engine.Value, error) {
	texts, err := readTexts(call, 3)
	if err != nil {
		return engine.Value{}, err
	}
	f := strings.SplitN(texts[0], "\n", 10)
	if len(f) != 9 {
		return engine.Value{}, errInvalid
	}
	u := record{f[0], f[1], f[2], f[3], f[4], f[5], f[6], f[7], strings.HasPrefix(f[8], f[0]+"://")}
	u.set(texts[1], texts[2])
	return u.fields(), nil
}

// fields returns a line for each part, in the order of url/record.js. No part can have a line break.
func (u *record) fields() engine.Value {
	return engine.StringOf(strings.Join([]string{u.scheme, u.username, u.password, u.host, u.port, u.path, u.query, u.fragment, u.head()}, "\n"))
}

// sizeLimit bounds a URL. Parsing copies one several times, outside the meter.
func sizeLimit(call *stdlib.Call) int { return int(min(call.Payload, call.Memory/16)) }

func tooLong(call *stdlib.Call) error {
	return fmt.Errorf("Invalid URL: it is over the limit of %d bytes", sizeLimit(call))
}

// readTexts copies the first arguments, unless together they are over the limit once escaped.
func readTexts(call *stdlib.Call, count int) ([]string, error) {
	texts, room := make([]string, count), sizeLimit(call)
	for i := range texts {
		if len(call.Bytes(i)) > room {
			return nil, tooLong(call)
		}
		texts[i] = call.Text(i)
		if room -= pathSet.size(texts[i]); room < 0 {
			return nil, tooLong(call)
		}
	}
	return texts, nil
}
