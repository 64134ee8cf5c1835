// Package encoding stands behind the guest's TextEncoder and TextDecoder.
//
// The guest sends long input in pieces. Each call takes time in proportion to its piece, returns at most three bytes
// for each one given, and keeps nothing.
package encoding

import (
	"fmt"
	"unicode/utf8"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/sandbox/stdlib"
)

// longestPiece bounds the bytes that one call decodes. encoding/utf8.js has the same number.
const longestPiece = 1 << 20

var errLongPiece = fmt.Errorf("the input is over %d bytes, the most that is decoded at once", longestPiece)

func init() {
	stdlib.Register("encoding.toUTF8", func(call *stdlib.Call) (engine.Value, error) { return engine.BytesOf(call.Bytes(0)), nil })
	stdlib.Register("encoding.fromUTF8", serveFromUTF8)
	stdlib.Register("encoding.name", serveName)
	stdlib.Register("encoding.decode", serveDecode)
}

func serveFromUTF8(call *stdlib.Call) (engine.Value, error) {
	in := call.Bytes(0)
	switch {
	case len(in) > longestPiece:
		return engine.Value{}, errLongPiece
	case utf8.Valid(in):
		return engine.TextOf(in), nil
	}
	d := decoder{last: true}
	d.run((*decoder).utf8, in)
	return engine.TextOf(d.out), nil
}

// serveName returns the name of the encoding that a label stands for, or undefined.
func serveName(call *stdlib.Call) (engine.Value, error) {
	if name := nameOf(call.Bytes(0)); name != "" {
		return engine.StringOf(name), nil
	}
	return engine.Value{}, nil
}

// serveDecode takes an encoding's name, bytes, the state that the call before left, whether the bytes are the last,
// and whether an error is fatal. It returns the text, then "!" after a fatal error or else a space, then the state.
func serveDecode(call *stdlib.Call) (engine.Value, error) {
	in := call.Bytes(1)
	if len(in) > longestPiece {
		return engine.Value{}, errLongPiece
	}
	d := decoder{last: call.Bool(3), fatal: call.Bool(4)}
	step, err := d.choose(nameOf(call.Bytes(0)))
	if err != nil {
		return engine.Value{}, err
	}
	pending, err := d.restore(call.Bytes(2))
	if err != nil {
		return engine.Value{}, err
	}
	if len(pending) > 0 {
		in = append(pending, in...)
	}
	pending = d.run(step, in)
	if d.failed {
		return engine.TextOf(d.save([]byte("!"), nil)), nil
	}
	return engine.TextOf(d.save(append(d.out, ' '), pending)), nil
}
