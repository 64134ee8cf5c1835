package dispatch

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/schema/argcheck"
)

// The rule on arguments: a tool that has a schema gets what the program gave, or is not called.

// Doubts are what a guest knows of a value, and its JSON does not show.
type Doubts struct {
	// Lost names what has become null, as in "args[0].price is NaN".
	Lost []string `json:"lost"`

	// Large has the numbers that are past the exact integers of a double, and Received those of them that came with these
	// very digits in a reply or an input.
	Large    []string `json:"large"`
	Received []string `json:"received"`
}

// ReadDoubts reads what a guest has sent. What is malformed says nothing.
func ReadDoubts(text string) (doubts Doubts) {
	if text != "" {
		_ = json.Unmarshal([]byte(text), &doubts)
	}
	return doubts
}

// DoubtsOf returns the [Ticket.Doubts] of a tool's context.
func DoubtsOf(ctx context.Context) string { return callOf(ctx).ticket.Doubts }

// checkArguments returns the arguments to send.
func (t *Ticket) checkArguments(ctx context.Context, call *codemode.Call) ([]json.RawMessage, error) {
	p, args := t.pipeline, call.Args
	if p.Remote != nil && !p.isRemote(call.Provider) {
		args = jsonx.Plain(args) // it was the caller that asked for rich values, and not this tool's author
	}
	if t.tool == nil || len(t.tool.InputSchema) == 0 && !t.tool.EnforceSchema {
		return args, nil
	}

	doubts, isRich := ReadDoubts(t.Doubts), jsonx.HasRichTags(args)
	if len(doubts.Lost) > 0 && (!isRich || t.tool.EnforceSchema) {
		return nil, fmt.Errorf("%s, which would arrive as null", strings.TrimPrefix(doubts.Lost[0], "args[0]."))
	}
	rounded, err := p.mayBeRounded(doubts)
	if err != nil || !t.tool.EnforceSchema {
		return args, err
	}

	reading := argcheck.Reading{DropsNulls: call.ReadOnly, MayBeRounded: rounded}
	if isRich { // the tool gets the tags, so nothing can be mended
		_, err := compiled(t.tool.InputSchema).Check(ctx, jsonx.Plain(args), reading)
		return args, err
	}
	reading.MayBeText = p.mayBeText
	argument, err := compiled(t.tool.InputSchema).Check(ctx, args, reading)
	return []json.RawMessage{argument}, err
}

// mayBeRounded returns the large numbers of which nobody knows the digits. It refuses one that the program wrote with others.
func (p *Pipeline) mayBeRounded(doubts Doubts) (unknown []string, _ error) {
	for i, number := range slices.Concat(doubts.Large, doubts.Received) {
		written := p.numerals.of(p.Source, number)
		for _, digits := range written {
			isInteger := strings.Trim(digits, "0123456789") == ""
			if isInteger && !sameInteger(digits, strings.TrimPrefix(number, "-")) {
				return nil, fmt.Errorf("a number cannot hold %[1]s, and has rounded it to %s. Write %[1]sn, which is a BigInt", digits, number)
			}
		}
		if written == nil && i < len(doubts.Large) {
			unknown = append(unknown, number)
		}
	}
	return unknown, nil
}

// sameInteger compares digits with a number that may have an exponent.
func sameInteger(digits, number string) bool {
	a, _ := new(big.Rat).SetString(strings.TrimLeft(digits, "0"))
	b, _ := new(big.Rat).SetString(number) // it has been read as a finite double
	return a != nil && b != nil && a.Cmp(b) == 0
}

// mayBeText reports whether a number can stand for its digits, as when a tool's reply was the text 4100557. One that the
// program spells cannot: 3.10 and 007 have lost some.
func (p *Pipeline) mayBeText(number string) bool { return p.numerals.of(p.Source, number) == nil }

// numerals are the numbers in a program's text, by their values. They are found when first needed.
type numerals struct {
	once    sync.Once
	byValue map[float64][]string
}

var numeral = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b\d[\d_]*(\.\d+)?([eE][+-]?\d+)?\b`) })

// of returns how a source spells a number, without its sign. A BigInt's digits do not count.
func (n *numerals) of(source, number string) []string {
	n.once.Do(func() {
		n.byValue = map[float64][]string{}
		for _, written := range numeral().FindAllString(source, -1) {
			written = strings.ReplaceAll(written, "_", "")
			value, err := strconv.ParseFloat(written, 64)
			if err == nil && !slices.Contains(n.byValue[value], written) && len(n.byValue[value]) < 8 {
				n.byValue[value] = append(n.byValue[value], written)
			}
		}
	})
	value, err := strconv.ParseFloat(number, 64)
	if err != nil {
		return nil
	}
	return n.byValue[math.Abs(value)]
}
