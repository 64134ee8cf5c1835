package workerproto

import (
	"encoding/binary"
	"fmt"
	"math"
)

// A Message is the body of a frame. It lists its fields once, for both directions.
type Message interface{ fields(*codec) }

// Encode returns the body for a message.
func Encode(message Message) []byte {
	c := codec{writing: true, data: make([]byte, 0, 128)}
	message.fields(&c)
	return c.data
}

// Decode fills a message from a body that nobody vouches for.
func Decode(body []byte, message Message) error {
	_, err := decode(body, message, false)
	return err
}

// DecodeHead is Decode for a message that other bytes follow, which it returns.
func DecodeHead(body []byte, message Message) ([]byte, error) { return decode(body, message, true) }

func decode(body []byte, message Message, more bool) ([]byte, error) {
	c := codec{data: body}
	message.fields(&c)
	if c.broken || !more && len(c.data) > 0 {
		return nil, fmt.Errorf("%w: a malformed %T", ErrProtocol, message)
	}
	return c.data, nil
}

// A codec writes or reads unsigned varints, and strings behind their lengths.
type codec struct {
	writing bool
	data    []byte
	broken  bool
}

func number[N ~int | ~int64](c *codec, field *N) {
	if c.writing {
		c.data = binary.AppendUvarint(c.data, uint64(*field))
		return
	}
	n, size := binary.Uvarint(c.data)
	if size <= 0 || n > math.MaxInt {
		c.broken, c.data, *field = true, nil, 0
		return
	}
	*field, c.data = N(n), c.data[size:]
}

// count handles the number of things that follow, each of which takes a byte at least.
func (c *codec) count(n int) int {
	number(c, &n)
	if !c.writing && n > len(c.data) {
		c.broken, c.data = true, nil
		return 0
	}
	return n
}

func (c *codec) text(field *string) {
	size := c.count(len(*field))
	if c.writing {
		c.data = append(c.data, *field...)
		return
	}
	*field, c.data = string(c.data[:size]), c.data[size:]
}

func (c *codec) flag(field *bool) {
	n := 0
	if *field {
		n = 1
	}
	number(c, &n)
	*field = n != 0
}

func list[T any](c *codec, field *[]T, item func(*codec, *T)) {
	n := c.count(len(*field))
	for i := 0; i < n && !c.broken; i++ {
		if !c.writing {
			*field = append(*field, *new(T))
		}
		item(c, &(*field)[i])
	}
}
