package quickjs

import (
	"cmp"
	"fmt"
	"strings"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"

	"github.com/codemode/codemode/internal/sandbox/engine"
)

// A guest is stopped by a panic. The interpreter keeps its position in a Go variable, and stores it in its frame only
// for a call or an exception. So where it can, an interrupt first has QuickJS throw, and panics as the error is given
// its stack. None of the guest's code runs in between.

// A stop is the value of the panic that unwinds the interpreter.
type stop struct{ reason error }

// stopping is how far an interrupt has got.
type stopping struct {
	thrown bool   // QuickJS has been told to throw
	grants int    // of memory, since the interrupt
	stack  string // where the guest was
}

func (v *vm) Interrupt() { v.interrupted.Store(true) }

func (v *vm) WithdrawInterrupt() { v.interrupted.Store(false) }

func (v *vm) InterruptedAt() string { return v.stopping.stack }

// pollEvery is in calls and jumps. QuickJS's own 10,000 can take longer than the pool waits to hear where a guest stopped.
const pollEvery = 1000

// pollInterrupt is called by QuickJS when its count of calls and jumps runs out. If it returns 1, QuickJS throws.
func pollInterrupt(*libc.TLS, uintptr, uintptr) int32 {
	v := current
	if v.interrupted.Load() && !v.stopping.thrown {
		v.stopping.thrown = true
		at[lib.TJSContext](v.context).Finterrupt_counter = 0
		return 1
	}
	v.stopIfInterrupted()
	if ticker, isTicker := v.host.(engine.Ticker); isTicker {
		ticker.Tick()
	}
	at[lib.TJSContext](v.context).Finterrupt_counter = pollEvery
	return 0
}

// pollFromMeter is for the allocator, because calls and jumps can be far apart. It has QuickJS poll at the next one,
// and does not wait long for that.
func (v *vm) pollFromMeter() {
	const mostGrants = 4
	if !v.interrupted.Load() {
		return
	}
	at[lib.TJSContext](v.context).Finterrupt_counter = 0
	v.stopping.grants++
	if v.stopping.grants > mostGrants {
		v.stopNow()
	}
}

func (v *vm) stopIfInterrupted() {
	if v.interrupted.Load() {
		v.stopNow()
	}
}

func (v *vm) stopNow() {
	v.stopping.stack = v.stack()
	panic(stop{engine.ErrInterrupted})
}

// stack returns the innermost frames, as an error would have them. It allocates nothing in the heap.
func (v *vm) stack() string {
	const mostFrames = 20
	var text strings.Builder
	address := at[lib.TJSRuntime](v.runtime).Fcurrent_stack_frame
	for i := 0; address != 0 && i < mostFrames; i++ {
		frame := at[lib.TJSStackFrame](address)
		address = frame.Fprev_frame
		hasPolled := i == 0 && v.stopping.thrown
		code, offset := v.instructionOf(frame, hasPolled)
		if code == 0 {
			continue
		}
		t := v.newTracer(code)
		where := t.positionOf(offset)
		if hasPolled {
			where = t.positionOfPoll(offset)
		}
		name := cmp.Or(functionName(frame.Fcur_func), "<anonymous>")
		fmt.Fprintf(&text, "    at %s (%s:%d:%d)\n", name, v.atomText(t.function.Fdebug.Ffilename), where.line, where.column)
	}
	return text.String()
}

// A position is in a script. Both numbers count from 1.
type position struct{ line, column int }

// positionOf returns the last position that the compiler noted up to an offset. At -1 that is the start of the function.
func (t *tracer) positionOf(offset int) position {
	tls := t.v.tls
	column := tls.Alloc(4)
	defer tls.Free(4)
	line := jsFindLine(tls, t.v.context, uintptr(unsafe.Pointer(t.function)), uint32(offset), column)
	return position{int(line), int(*at[int32](column))}
}

// positionOfPoll is positionOf for a frame that polled, which it does in a call, or once it has jumped. The compiler notes no
// position for a loop, so the position at its start is that of the statement before. The one at its end is taken instead.
func (t *tracer) positionOfPoll(offset int) position {
	if _, calls := t.calleeDepth(t.startOf(offset)); calls {
		return t.positionOf(offset)
	}
	for end := offset + 1; end < len(t.code); end = t.next(end) {
		start, jumps := t.targetOf(end)
		if !jumps || start > offset+1 {
			continue
		}
		before := t.positionOf(start - 1)
		if t.positionOf(end) == before {
			return t.nextLoop(before)
		}
		return t.positionOf(end)
	}
	return t.positionOf(offset)
}

// nextLoop finds the first loop after a position in the function's text, for one such as while (true) {}.
func (t *tracer) nextLoop(after position) position {
	here := t.positionOf(-1)
	previous := ' '
	if t.function.Fdebug.Fsource == 0 {
		return after
	}
	source := unsafe.String(at[byte](t.function.Fdebug.Fsource), t.function.Fdebug.Fsource_len)
	for i, c := range source {
		if !inName(previous) && cmp.Or(here.line-after.line, here.column-after.column) >= 0 {
			word := source[i : len(source)-len(strings.TrimLeftFunc(source[i:], inName))]
			if word == "while" || word == "for" || word == "do" {
				return here
			}
		}
		previous = c
		here.column++
		if c == '\n' {
			here = position{here.line + 1, 1}
		}
	}
	return after
}

// instructionOf returns a frame's bytecode, and an offset within the instruction that it last stored. The bytecode is
// zero for a builtin, and for a frame that has stored nothing. One that has polled may have just jumped to its first
// instruction, and then the offset is -1.
func (v *vm) instructionOf(frame *lib.TJSStackFrame, hasPolled bool) (code uintptr, offset int) {
	const hasDebugBit = 1 << 2
	code = jsBytecodeOf(v.tls, frame.Fcur_func)
	if code == 0 {
		return 0, 0
	}
	function := at[lib.TJSFunctionBytecode](code)
	past := frame.Fcur_pc - function.Fbyte_code_buf
	if past == 0 && !hasPolled || past > uintptr(function.Fbyte_code_len) || function.F__ccgo18&hasDebugBit == 0 {
		return 0, 0
	}
	return code, int(past - 1)
}

func functionName(function lib.TJSValue) string {
	if name := ownString(addressOf(function), lib.EJS_ATOM_name); name != nil {
		return stringOf(*name).start(100)
	}
	return ""
}
