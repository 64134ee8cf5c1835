package limits

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A Rate is so many calls in any stretch of that time. The zero Rate sets no bound.
type Rate struct {
	Calls int
	Per   time.Duration
}

// ParseRate reads a [codemode.Provider.RateLimit].
func ParseRate(text string) (Rate, error) {
	if text == "" {
		return Rate{}, nil
	}
	count, unit, _ := strings.Cut(strings.ReplaceAll(text, " ", ""), "/")
	calls, err := strconv.Atoi(count)
	per, isNamed := map[string]time.Duration{
		"s": time.Second, "sec": time.Second, "second": time.Second, "m": time.Minute, "min": time.Minute, "minute": time.Minute,
		"h": time.Hour, "hour": time.Hour,
	}[unit]
	if !isNamed {
		per, _ = time.ParseDuration(unit) // zero if it is none
	}
	if err != nil || calls < 1 || per <= 0 {
		return Rate{}, fmt.Errorf(`%.40q is no rate limit, such as "5/s", "100/m" or "50/10s"`, text)
	}
	return Rate{calls, per}, nil
}
