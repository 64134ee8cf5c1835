package alike

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/url"
	"path"
	"strconv"
	"strings"

	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/names"
)

const (
	// mostValues bounds what is kept of one write. The first of its values serve.
	mostValues = 256
	// longestValue is the length past which a digest stands for a value.
	longestValue = 96
)

// A Write is what the arguments of a call were like. Journals store its JSON.
type Write struct {
	Tool string `json:"tool"`
	// Values has each scalar as text, by its place, such as /0/lines/2/sku.
	Values map[string]string `json:"values,omitempty"`
	// Drawn has, by place, the times and random ids that the program most likely made up.
	Drawn map[string][]string `json:"drawn,omitempty"`
}

// ToolOf names what a call writes with. For a fetch that is its method and its URL, without the parts that are ids.
func ToolOf(call *journal.Call) string {
	if !call.IsFetch {
		return names.Shorten(call.Provider) + "." + names.Shorten(names.Identifier(call.ToolName()))
	}
	address, err := url.Parse(call.URL())
	if err != nil {
		return "fetch"
	}
	segments := strings.Split(address.Path, "/")
	for i, segment := range segments {
		if isPathID(segment) {
			segments[i] = "*"
		}
	}
	return names.Shorten("fetch " + call.Tool + " " + address.Host + strings.Join(segments, "/"))
}

func isPathID(segment string) bool {
	return strings.ContainsAny(segment, "0123456789@") && !patterns().version.MatchString(segment)
}

// Of reads a call. given has the times and ids that the program was told, and so did not draw.
func Of(call *journal.Call, given Tokens) *Write {
	r := reader{&Write{Tool: ToolOf(call), Values: map[string]string{}, Drawn: map[string][]string{}}, given}
	if !call.IsFetch {
		r.addJSON("", call.Args)
		return r.Write
	}
	if address, err := url.Parse(call.URL()); err == nil {
		for i, segment := range strings.Split(address.Path, "/") {
			if isPathID(segment) {
				r.add("/path/"+strconv.Itoa(i)+"/id", segment)
			}
		}
		r.addForm("/query", address.Query())
	}
	form, err := url.ParseQuery(string(call.Args))
	switch {
	case json.Valid(call.Args):
		r.addJSON("/body", bytes.TrimSpace(call.Args))
	case err == nil && bytes.ContainsRune(call.Args, '='):
		r.addForm("/body", form)
	case len(call.Args) > 0:
		r.add("/body", string(call.Args))
	}
	return r.Write
}

type reader struct {
	*Write
	given Tokens
}

func (r reader) addJSON(place string, value json.RawMessage) {
	const deepest = 16
	switch {
	case len(value) == 0 || len(r.Values) >= mostValues:
	case value[0] == '"':
		r.add(place, jsonx.Unquote(value))
	case value[0] != '[' && value[0] != '{' || strings.Count(place, "/") >= deepest:
		r.add(place, string(value))
	default:
		for i, item := range jsonx.Items(value) {
			r.addJSON(place+"/"+strconv.Itoa(i), item)
		}
		for key, member := range jsonx.Members(value) {
			r.addJSON(place+"/"+names.Shorten(key), member)
		}
	}
}

func (r reader) addForm(place string, form url.Values) {
	for key := range form {
		r.add(place+"/"+names.Shorten(key), form.Get(key))
	}
}

func (r reader) add(place, value string) {
	const mostDrawn, longestScanned = 8, 4 << 10
	if len(r.Values) >= mostValues {
		return
	}
	for _, token := range tokensIn([]byte(names.Cut(value, longestScanned))) {
		if !r.given[token] && len(r.Drawn[place]) < mostDrawn {
			r.Drawn[place] = append(r.Drawn[place], token)
		}
	}
	if len(value) > longestValue {
		value = fmt.Sprintf("#%.12x", sha256.Sum256([]byte(value)))
	}
	r.Values[place] = strings.ToValidUTF8(value, "?")
}

func (w *Write) isDrawn(place string) bool { return len(w.Drawn[place]) > 0 }

// MayHoldATime reports whether a reading of the clock may have gone into the write, in any form: only a small whole number
// or a text without a digit surely has none.
func (w *Write) MayHoldATime() bool {
	for _, value := range w.Values {
		n, err := strconv.Atoi(value)
		if isSmall := err == nil && n < 1000; !isSmall && strings.ContainsAny(value, "0123456789") {
			return true
		}
	}
	return len(w.Values) >= mostValues
}

// isIdentifier reports whether a place usually says which record is meant: by its key, or since it has an email address.
func (w *Write) isIdentifier(place string) bool {
	return patterns().identifier.MatchString(path.Base(place)) || patterns().email.MatchString(w.Values[place])
}

func isQuantity(value string) bool { return patterns().quantity.MatchString(value) }

// pattern returns a value with each run of digits as 9, and each run of letters as a. All email addresses have the same.
func pattern(value string) string {
	p := patterns()
	if p.email.MatchString(value) {
		return "@"
	}
	return p.letters.ReplaceAllString(p.digits.ReplaceAllString(value, "9"), "a")
}
