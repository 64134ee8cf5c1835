package intl

import (
	"math"
	"time"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/sandbox/stdlib"
)

// parseDate is Date.parse as V8 has it in UTC. The standard leaves all but one format to the engine, and QuickJS's own
// guesses differ: it reads "Jan 5, 2024 GMT+2" as the year 2. The text is read once, and not copied.
func parseDate(call *stdlib.Call) (engine.Value, error) {
	d := dateReader{scanner: scanner{text: call.Bytes(0)}, meridiem: absent, zoneHour: absent, zoneMinute: absent}
	d.next()
	t, ok := d.readStandard()
	d.sawNumber = d.days > 0
	for ; ok && t.kind != end; t = d.next() {
		ok = d.readLoose(t)
	}
	if !ok {
		return engine.NumberOf(math.NaN()), nil
	}
	return engine.NumberOf(d.milliseconds()), nil
}

const absent = -1

// A dateReader gathers the numbers of a date in the order written, and decides what each is at the end.
type dateReader struct {
	scanner
	day                            [3]int
	clock                          [4]int
	days, clocks                   int // how many of each have been read
	month, meridiem                int
	zoneSign, zoneHour, zoneMinute int
	standard, sawNumber            bool
}

func (d *dateReader) addDay(n int) bool {
	if d.days == len(d.day) {
		return false
	}
	d.day[d.days] = n
	d.days++
	return true
}

func (d *dateReader) addClock(n int) bool {
	if d.clocks == len(d.clock) {
		return false
	}
	d.clock[d.clocks] = n
	d.clocks++
	return true
}

func (d *dateReader) clockWants(n int) bool {
	return (d.clocks == 1 || d.clocks == 2) && n < 60 || d.clocks == 3 && n < 1000
}

// readStandard reads as much as is in the standard's format, and returns the first token that is not. After a T, all
// must be.
func (d *dateReader) readStandard() (token, bool) {
	if sign := d.peek; sign.sign() != 0 {
		d.next()
		year, ok := d.field(6, 0, 999999)
		if !ok || year == 0 && sign.is('-') {
			return sign, true
		}
		d.addDay(sign.sign() * year)
	} else if year, ok := d.field(4, 0, 9999); ok {
		d.addDay(year)
	} else {
		return d.next(), true
	}
	for _, most := range [...]int{12, 31} {
		if !d.skip('-') {
			break
		}
		n, ok := d.field(2, 1, most)
		if !ok {
			return d.next(), true
		}
		d.addDay(n)
	}
	if t := d.next(); t.kind != separator {
		d.standard = t.kind == end
		return t, true
	}
	d.standard = true
	return token{}, d.readStandardClock() && d.readStandardZone() && d.peek.kind == end
}

func (d *dateReader) readStandardClock() bool {
	add := func(most int) bool {
		n, ok := d.field(2, 0, most)
		return ok && d.addClock(n)
	}
	switch {
	case !add(24) || !d.skip(':') || !add(59):
		return false
	case !d.skip(':'):
		return true
	case !add(59):
		return false
	case !d.skip('.'):
		return true
	}
	t := d.next()
	return t.kind == numeral && (d.clock[0] < 24 || t.value == 0) && d.addClock(t.milliseconds())
}

func (d *dateReader) readStandardZone() (ok bool) {
	if d.peek.sign() == 0 {
		if d.peek.isZ() {
			d.next()
		}
		return true
	}
	d.zoneSign = d.next().sign()
	if n, ok := d.field(4, 0, 2359); ok {
		d.zoneHour, d.zoneMinute = n/100, n%100
		return d.zoneMinute < 60
	}
	d.zoneHour, ok = d.field(2, 0, 23)
	if !ok || !d.skip(':') {
		return false
	}
	d.zoneMinute, ok = d.field(2, 0, 59)
	return ok
}

// readLoose takes one token of any other format. Unknown words are allowed only before the first number.
func (d *dateReader) readLoose(t token) bool {
	switch {
	case t.kind == numeral:
		d.sawNumber = true
		return d.readNumeral(t.value)
	case t.kind == meridiem && d.clocks > 0:
		d.meridiem = t.value
	case t.kind == month:
		d.month = t.value
		d.skip('-')
	case t.kind == zoneWord && d.sawNumber:
		d.zoneSign, d.zoneHour, d.zoneMinute = -1, -t.value, 0
	case t.kind >= month:
		return !d.sawNumber && d.peek.kind != numeral
	case t.sign() != 0 && (d.clocks > 0 || d.zoneHour == 0 && d.zoneMinute == 0):
		d.zoneSign, d.sawNumber = t.sign(), true
		return d.readOffset()
	case t.sign() != 0 || t.is(')'):
		return !d.sawNumber
	}
	return true
}

func (d *dateReader) readNumeral(n int) bool {
	switch {
	case d.skip(':'):
		if d.skip(':') {
			return d.clocks == 0 && d.addClock(n) && d.addClock(0)
		}
		d.skip('.')
		return d.addClock(n)
	case d.skip('.') && d.clockWants(n):
		fraction := d.next()
		d.addClock(n)
		d.addClock(fraction.milliseconds())
		d.clocks = len(d.clock)
		return fraction.kind == numeral
	case d.zoneHour != absent && d.zoneMinute == absent && n < 60:
		d.zoneMinute = n
		return true
	case d.clockWants(n):
		d.addClock(n)
		d.clocks = len(d.clock)
		return d.peek.kind == end || d.peek.kind == space || d.peek.isZ() || d.peek.sign() != 0
	}
	d.skip('-')
	return d.addDay(n)
}

func (d *dateReader) readOffset() bool {
	var t token
	if d.peek.kind == numeral {
		t = d.next()
	}
	switch {
	case d.peek.is(':'):
		d.zoneHour, d.zoneMinute = t.value, absent
	case t.length <= 2:
		d.zoneHour, d.zoneMinute = t.value, 0
	default:
		d.zoneHour, d.zoneMinute = t.value/100, t.value%100
	}
	return d.peek.is(':') || t.length >= 1 && t.length <= 4
}

// calendar decides which number is which. One that is missing is 1, so a date without a year is in 2001.
func (d *dateReader) calendar() (year, month, day int) {
	for d.addDay(1) {
		continue
	}
	yearFirst := d.standard || d.day[0] < 1 || d.day[0] > 31
	switch {
	case d.month == 0 && yearFirst:
		year, month, day = d.day[0], d.day[1], d.day[2]
	case d.month == 0:
		month, day, year = d.day[0], d.day[1], d.day[2]
	case yearFirst:
		year, month, day = d.day[0], d.month, d.day[1]
	default:
		day, month, year = d.day[0], d.month, d.day[1]
	}
	switch {
	case d.standard || year < 0 || year > 99:
	case year < 50:
		year += 2000
	default:
		year += 1900
	}
	return year, month, day
}

func (d *dateReader) milliseconds() float64 {
	if d.days == 0 {
		return math.NaN()
	}
	year, month, day := d.calendar()
	hour, minute, second, fraction := d.clock[0], d.clock[1], d.clock[2], d.clock[3]
	if d.meridiem != absent {
		if hour > 12 {
			return math.NaN()
		}
		hour = hour%12 + d.meridiem
	}
	offset := int64(max(d.zoneHour, 0))*3600 + int64(max(d.zoneMinute, 0))*60
	onClock := hour < 24 && minute < 60 && second < 60 && fraction < 1000 || hour == 24 && minute+second+fraction == 0
	if !onClock || month < 1 || month > 12 || day < 1 || day > 31 || year > 1e6 || offset > math.MaxInt32 {
		return math.NaN()
	}
	seconds := time.Date(year, time.Month(month), day, hour, minute, second, 0, time.UTC).Unix() - int64(d.zoneSign)*offset
	if total := float64(seconds*1000 + int64(fraction)); math.Abs(total) <= 8.64e15 {
		return total
	}
	return math.NaN()
}
