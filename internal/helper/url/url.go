// Package url stands behind the guest's URL and URLPattern.
//
// The parser is our own. The Go libraries for these standards lag behind the public test vectors, and compile a
// pattern to Go's regular expressions where the standard has JavaScript's. Every function here takes time in
// proportion to its input, but for Punycode, whose input has a bound of its own. Nothing is kept between calls.
package url

import (
	"errors"
	"fmt"
	"strings"

	"github.com/codemode/codemode/internal/engine"
	"github.com/codemode/codemode/internal/helper"
)

func init() {
	helper.Register("url.parse", serveParse)
	helper.Register("url.set", serveSet)
}

// serveParse takes an input and perhaps a base, and returns the URL's fields, or undefined if it is none.
func serveParse(call *helper.Call) (engine.Value, error) {
	input, baseText := call.Text(0), call.Text(1)
	err := checkSize(call, input, baseText)
	var u, base *record
	if err == nil && call.Arg(1).Kind == engine.String {
		base, err = parse(baseText, nil)
	}
	if err == nil {
		u, err = parse(input, base)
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
func serveSet(call *helper.Call) (engine.Value, error) {
	fields, value := call.Text(0), call.Text(2)
	if err := checkSize(call, fields, value); err != nil {
		return engine.Value{}, err
	}
	f := strings.SplitN(fields, "\n", 10)
	if len(f) != 9 {
		return engine.Value{}, errInvalid
	}
	u := record{f[0], f[1], f[2], f[3], f[4], f[5], f[6], f[7], strings.HasPrefix(f[8], f[0]+"://")}
	u.set(call.Text(1), value)
	return u.fields(), nil
}

// fields returns a line for each part, in the order of url/record.js. No part can have a line break.
func (u *record) fields() engine.Value {
	return engine.StringOf(strings.Join([]string{u.scheme, u.username, u.password, u.host, u.port, u.path, u.query, u.fragment, u.head()}, "\n"))
}

// checkSize refuses texts that could be too large once escaped. Parsing copies them several times, outside the meter.
func checkSize(call *helper.Call, a, b string) error {
	room := int(min(call.Payload, call.Memory/16))
	if 3*(len(a)+len(b)) > room && pathSet.size(a)+pathSet.size(b) > room {
		return fmt.Errorf("Invalid URL: it is over the limit of %d bytes", room)
	}
	return nil
}
