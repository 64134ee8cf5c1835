package daemonproto

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/limits"
)

// Millis is a time in milliseconds.
type Millis float64

// MillisOf converts a duration.
func MillisOf(d time.Duration) Millis { return Millis(d) / Millis(time.Millisecond) }

// Duration converts it back. What is out of range stays large, and what is not zero stays so, since zero is a default.
func (m Millis) Duration() time.Duration {
	if m == 0 {
		return 0
	}
	return time.Duration(math.Copysign(min(max(math.Round(math.Abs(float64(m))*float64(time.Millisecond)), 1), 1<<62), float64(m)))
}

// Limits are those that a request asks for, under the keys of [limits.All]. An unknown key is an error.
type Limits codemode.Limits

// Ceilings are a daemon's limits. An unknown key is ignored, since a later daemon may have more.
type Ceilings codemode.Limits

// MarshalJSON leaves out the limits that are zero.
func (l Limits) MarshalJSON() ([]byte, error) {
	text := []byte{'{'}
	for i := range limits.All {
		limit := &limits.All[i]
		value := limit.Field((*codemode.Limits)(&l))
		if duration, isTime := value.(*time.Duration); isTime {
			value = MillisOf(*duration)
		}
		if limit.Get((*codemode.Limits)(&l)) == 0 {
			continue
		}
		if len(text) > 1 {
			text = append(text, ',')
		}
		text = fmt.Appendf(text, "%q:%s", limit.Key, Marshal(value))
	}
	return append(text, '}'), nil
}

// MarshalJSON is that of [Limits].
func (c Ceilings) MarshalJSON() ([]byte, error) { return Limits(c).MarshalJSON() }

// UnmarshalJSON reads what MarshalJSON writes.
func (l *Limits) UnmarshalJSON(data []byte) error {
	return readLimits(data, (*codemode.Limits)(l), true)
}

// UnmarshalJSON reads what MarshalJSON writes.
func (c *Ceilings) UnmarshalJSON(data []byte) error {
	return readLimits(data, (*codemode.Limits)(c), false)
}

func readLimits(data []byte, into *codemode.Limits, strict bool) error {
	var given map[string]json.RawMessage
	if err := json.Unmarshal(data, &given); err != nil {
		return err
	}
	for key, text := range given {
		limit := findLimit(key)
		if limit == nil && strict {
			return fmt.Errorf("json: unknown field %q", key)
		}
		if limit == nil {
			continue
		}
		err := readLimit(text, limit.Field(into))
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			mismatch.Field = limit.Key
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// findLimit ignores case, as encoding/json does for every other key.
func findLimit(key string) *limits.Limit {
	for i := range limits.All {
		if strings.EqualFold(limits.All[i].Key, key) {
			return &limits.All[i]
		}
	}
	return nil
}

func readLimit(text json.RawMessage, field any) error {
	duration, isTime := field.(*time.Duration)
	if !isTime {
		return json.Unmarshal(text, field)
	}
	var ms Millis
	err := json.Unmarshal(text, &ms)
	*duration = ms.Duration()
	return err
}
