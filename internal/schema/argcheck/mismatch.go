package argcheck

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/codemode/codemode/internal/names"
)

// A path leads from a value back to the argument, whose own path is nil.
type path struct {
	parent *path
	key    string
	index  int // -1 if the step is the key
}

func (p *path) member(key string) *path { return &path{p, key, -1} }

func (p *path) item(index int) *path { return &path{p, "", index} }

func (p *path) String() string {
	text := ""
	for ; p != nil; p = p.parent {
		if p.index < 0 {
			text = "." + names.Shorten(p.key) + text
		} else {
			text = fmt.Sprintf("[%d]", p.index) + text
		}
	}
	if text == "" {
		return "the argument"
	}
	return strings.TrimPrefix(text, ".")
}

// A mismatch puts off its wording, since most belong to branches of a union that were not meant.
type mismatch struct {
	at      *path
	problem func() string
	wanted  []string // the types or constants that were wanted, if the value is simply none of them
	isTag   bool     // those are constants, as a union's branches have to tell them apart
}

func wrong(at *path, format string, args ...any) *mismatch {
	return &mismatch{at: at, problem: func() string { return fmt.Sprintf(format, args...) }}
}

// advise returns the mismatch with a further sentence.
func (m *mismatch) advise(sentence string) *mismatch {
	return &mismatch{at: m.at, wanted: m.wanted, isTag: m.isTag, problem: func() string { return m.problem() + ". " + sentence }}
}

func unwanted(at *path, wanted []string, value json.RawMessage) *mismatch {
	problem := func() string {
		const shown = 30
		listed := strings.Join(wanted[:min(len(wanted), shown)], " or ")
		if len(wanted) > shown {
			listed += fmt.Sprintf(" or one of %d more", len(wanted)-shown)
		}
		return fmt.Sprintf("must be %s, not %s", listed, describe(value))
	}
	return &mismatch{at: at, problem: problem, wanted: wanted}
}

func describe(value json.RawMessage) string {
	switch value[0] {
	case '[':
		return "an array"
	case '{':
		return "an object"
	}
	return names.Shorten(string(names.Cut(value, 1000)))
}

// likeliest picks the failure of the branch that was meant: one whose type and tag the value has.
func likeliest(failures []*mismatch, value json.RawMessage, at *path) *mismatch {
	if len(failures) == 0 {
		return wrong(at, "is not allowed")
	}
	var wanted []string
	var inside *mismatch
	for _, failure := range failures {
		switch {
		case failure.wanted == nil || failure.at != at && failure.at.parent != at:
			return failure
		case failure.at == at:
			wanted = append(wanted, failure.wanted...)
		case inside == nil, inside.isTag && !failure.isTag:
			inside = failure
		}
	}
	if inside != nil {
		return inside
	}
	return unwanted(at, wanted, value)
}
