package argcheck

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/codemode/codemode/internal/jsonx"
)

// A checker holds one argument to a schema.
type checker struct {
	*Schema
	ctx context.Context

	// steps is the work that is left, since unions within unions multiply. Below zero, the check has given up.
	steps    int
	nextPoll int // the steps at which ctx is next looked at

	Reading
	mended []json.RawMessage // the nulls that stand for absence, and the numbers that stand for text
}

func newChecker(ctx context.Context, s *Schema, text json.RawMessage, reading Reading) *checker {
	steps := 100_000 + 20*len(text)
	return &checker{Schema: s, ctx: ctx, Reading: reading, steps: steps, nextPoll: steps}
}

func (c *checker) spend(steps int) {
	const pollEvery = 4096
	c.steps -= steps
	if c.steps > c.nextPoll {
		return
	}
	c.nextPoll = c.steps - pollEvery
	if c.ctx.Err() != nil {
		c.steps = -1
	}
}

// check holds a value to all of the schemas.
func (c *checker) check(schemas []any, value json.RawMessage, at *path) *mismatch {
	all, unions, possible := c.gather(nil, nil, schemas)
	if !possible {
		return wrong(at, "is not allowed")
	}
	if len(all) == 0 {
		return nil
	}
	failure := c.choose(all, unions, value, at)
	if failure != nil && failure.wanted != nil && c.mayBeText(value) && c.choose(all, unions, jsonx.Marshal(string(value)), at) == nil {
		c.mended = append(c.mended, value)
		return nil
	}
	return failure
}

func (c *checker) mayBeText(value json.RawMessage) bool {
	return c.MayBeText != nil && isNumber(value) && !c.mayBeRounded(value) && c.MayBeText(string(value))
}

func (c *checker) mayBeRounded(value json.RawMessage) bool {
	return len(c.MayBeRounded) > 0 && slices.Contains(c.MayBeRounded, string(value))
}

// gather adds schemas, and those that they bring by $ref and allOf, to all. It adds their unions to unions.
func (c *checker) gather(all []*object, unions [][]any, schemas []any) (_ []*object, _ [][]any, possible bool) {
	all, unions, schemas = slices.Clip(all), slices.Clip(unions), slices.Clip(schemas)
	for ; len(schemas) > 0; schemas = schemas[1:] {
		if schemas[0] == false {
			return nil, nil, false
		}
		c.spend(1)
		s := jsonx.AsObject(schemas[0])
		if s == nil || slices.Contains(all, s) {
			continue
		}
		all = append(all, s)
		if s.Text("$ref") != "" {
			schemas = append(schemas, c.refs.Target(s))
		}
		if c.refs.IgnoresSiblings(s) {
			continue
		}
		schemas = append(schemas, s.List("allOf")...)
		for _, keyword := range []string{"anyOf", "oneOf"} {
			branches := s.List(keyword)
			if len(branches) > 0 {
				unions = append(unions, branches)
			}
		}
	}
	return all, unions, true
}

// choose looks for a branch of each union under which the value fits.
func (c *checker) choose(all []*object, unions [][]any, value json.RawMessage, at *path) *mismatch {
	const bytesPerStep = 32
	c.spend(len(value) / bytesPerStep)
	if c.steps < 0 {
		return wrong(at, "was not checked")
	}
	if isNull(value) && slices.ContainsFunc(all, func(s *object) bool { return s.Get("nullable") == true }) {
		return nil
	}
	if len(unions) == 0 {
		return c.fits(all, value, at)
	}
	var failures []*mismatch
	for _, branch := range unions[0] {
		withBranch, rest, possible := c.gather(all, unions[1:], []any{branch})
		if !possible {
			continue
		}
		mendedBefore := len(c.mended)
		failure := c.choose(withBranch, rest, value, at)
		if failure == nil {
			return nil
		}
		c.mended = c.mended[:mendedBefore]
		failures = append(failures, failure)
	}
	return likeliest(failures, value, at)
}

func (c *checker) fits(all []*object, value json.RawMessage, at *path) *mismatch {
	binding := all
	if slices.ContainsFunc(all, c.refs.IgnoresSiblings) {
		binding = slices.DeleteFunc(slices.Clone(all), c.refs.IgnoresSiblings)
	}
	for _, s := range binding {
		failure := c.fitsItself(s, value, at)
		if failure != nil {
			return failure
		}
	}
	switch value[0] {
	case '{':
		return c.fitsObject(all, binding, value, at)
	case '[':
		return c.fitsArray(binding, value, at)
	}
	return nil
}

func (c *checker) fitsArray(all []*object, value json.RawMessage, at *path) *mismatch {
	var schemas []any
	for i, item := range jsonx.Items(value) {
		schemas = schemas[:0]
		for _, s := range all {
			first, rest := s.Items()
			if i < len(first) {
				schemas = append(schemas, first[i])
			} else if rest != nil {
				schemas = append(schemas, rest)
			}
		}
		if len(schemas) == 0 || c.steps < 0 {
			break
		}
		failure := c.check(schemas, item, at.item(i))
		if failure != nil {
			return failure
		}
	}
	return nil
}
