// Package url stands behind the guest's URL and URLPattern.
//
// Package weburl parses URLs. Patterns are compiled here, since the Go libraries compile them to Go's regular
// expressions where the standard has JavaScript's. Nothing is kept between calls.
package url

import (
	"errors"
	"fmt"
	"strings"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/sandbox/stdlib"
	"github.com/codemode/codemode/internal/weburl"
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
	var u, base *weburl.URL
	if err == nil && call.Arg(1).Kind == engine.String {
		base, err = weburl.Parse(texts[1], nil)
	}
	if err == nil {
		u, err = weburl.Parse(texts[0], base)
	}
	switch {
	case errors.Is(err, weburl.ErrInvalid):
		return engine.Value{}, nil
	case err != nil:
		return engine.Value{}, err
	}
	return fields(u), nil
}

// serveSet takes a URL's fields, an attribute and its value, and returns the new fields.
func serveSet(call *stdlib.Call) (engine.Value, error) {
	texts, err := readTexts(call, 3)
	if err != nil {
		return engine.Value{}, err
	}
	f := strings.SplitN(texts[0], "\n", 10)
	if len(f) != 9 {
		return engine.Value{}, weburl.ErrInvalid
	}
	u := weburl.URL{
		Scheme: f[0], Username: f[1], Password: f[2], Host: f[3], Port: f[4], Path: f[5], Query: f[6], Fragment: f[7],
		HasHost: strings.HasPrefix(f[8], f[0]+"://"),
	}
	u.Set(texts[1], texts[2])
	return fields(&u), nil
}

// fields returns a line for each part, in the order of url/record.js. No part can have a line break.
func fields(u *weburl.URL) engine.Value {
	return engine.StringOf(strings.Join([]string{u.Scheme, u.Username, u.Password, u.Host, u.Port, u.Path, u.Query, u.Fragment, u.Head()}, "\n"))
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
		room -= weburl.EscapedSize(texts[i])
		if room < 0 {
			return nil, tooLong(call)
		}
	}
	return texts, nil
}
