package quickjs

import (
	"encoding/binary"
	"strconv"
	"unsafe"

	lib "modernc.org/libquickjs"
)

// To say "page.map is not a function", a message needs the expression behind a value on the interpreter's stack. It is
// recovered by following each path through the function's bytecode once, with expressions in the place of values.

// longestTraced bounds the bytecode that one error may cost a walk through, in bytes.
const longestTraced = 64 << 10

// An expression is the instruction that made a value, with its object or callee and its key. Nil is any other value.
type expression struct {
	offset      int
	object, key *expression
	merged      bool // another path has another value in its place
}

// An operand is the top of a stack. Stacks share what lies below.
type operand struct {
	value *expression
	below *operand
}

func (s *operand) push(value *expression) *operand { return &operand{value, s} }

func (s *operand) pop(n int) *operand {
	for ; n > 0 && s != nil; n-- {
		s = s.below
	}
	return s
}

// peek returns the value that has n above it.
func (s *operand) peek(n int) *expression {
	if found := s.pop(n); found != nil {
		return found.value
	}
	return nil
}

func (s *operand) depth() (n int) {
	for ; s != nil; s = s.below {
		n++
	}
	return n
}

// A tracer reads one function's bytecode.
type tracer struct {
	v        *vm
	function *lib.TJSFunctionBytecode
	code     []byte
	stacks   map[int]*operand // before each instruction that a jump leads to
	pending  []int
}

func (v *vm) newTracer(code uintptr) *tracer {
	function := at[lib.TJSFunctionBytecode](code)
	return &tracer{v: v, function: function, code: bytesAt(function.Fbyte_code_buf, int(function.Fbyte_code_len))}
}

func describeOpcode(op byte) lib.TJSOpCode {
	if op > lib.EOP_nop {
		return opcodes[int(op)+len(opcodes)-lib.EOP_COUNT]
	}
	return opcodes[op]
}

func (t *tracer) next(offset int) int { return offset + int(describeOpcode(t.code[offset]).Fsize) }

// startOf returns the start of the instruction that has this byte.
func (t *tracer) startOf(offset int) (start int) {
	for t.next(start) <= offset {
		start = t.next(start)
	}
	return start
}

func (t *tracer) u16(offset int) int { return int(binary.LittleEndian.Uint16(t.code[offset:])) }

func (t *tracer) u32(offset int) uint32 { return binary.LittleEndian.Uint32(t.code[offset:]) }

// stackBefore returns the stack that an instruction starts with, or nil if the function is too long.
func (t *tracer) stackBefore(wanted int) (found *operand) {
	if len(t.code) > longestTraced {
		return nil
	}
	isTarget := make([]bool, len(t.code))
	for offset := 0; offset < len(t.code); offset = t.next(offset) {
		if target, jumps := t.targetOf(offset); jumps {
			isTarget[target] = true
		}
	}
	t.stacks = map[int]*operand{}
	t.reach(0, nil)
	for len(t.pending) > 0 {
		offset := t.pending[len(t.pending)-1]
		t.pending = t.pending[:len(t.pending)-1]
		for stack := t.stacks[offset]; ; {
			if offset == wanted {
				found = stack
			}
			stack = t.step(offset, stack)
			if endsPath(t.code[offset]) || t.next(offset) == len(t.code) {
				break
			}
			offset = t.next(offset)
			if isTarget[offset] {
				t.reach(offset, stack)
				break
			}
		}
	}
	return found
}

// reach notes a path to an instruction.
func (t *tracer) reach(offset int, stack *operand) {
	known, seen := t.stacks[offset]
	if !seen {
		t.stacks[offset] = stack
		t.pending = append(t.pending, offset)
		return
	}
	for ; known != stack && known != nil && stack != nil; known, stack = known.below, stack.below {
		switch {
		case known.value == stack.value || known.value == nil || t.isUndefined(stack.value):
		case t.isUndefined(known.value) && stack.value != nil:
			*known.value = *stack.value
		default:
			known.value.merged = true
		}
	}
}

// isUndefined is true of the placeholder that the compiler merges into a pattern's value or an optional chain.
func (t *tracer) isUndefined(e *expression) bool {
	return e != nil && !e.merged && t.code[e.offset] == lib.EOP_undefined
}

func endsPath(op byte) bool {
	switch op {
	case lib.EOP_goto, lib.EOP_goto8, lib.EOP_goto16, lib.EOP_ret, lib.EOP_throw, lib.EOP_throw_error,
		lib.EOP_return, lib.EOP_return_undef, lib.EOP_return_async, lib.EOP_tail_call, lib.EOP_tail_call_method:
		return true
	}
	return false
}

func (t *tracer) targetOf(offset int) (target int, jumps bool) {
	switch describeOpcode(t.code[offset]).Ffmt {
	case lib.EOP_FMT_label8:
		return offset + 1 + int(int8(t.code[offset+1])), true
	case lib.EOP_FMT_label16:
		return offset + 1 + int(int16(t.u16(offset+1))), true
	case lib.EOP_FMT_label:
		return offset + 1 + int(int32(t.u32(offset+1))), true
	case lib.EOP_FMT_atom_label_u8:
		return offset + 5 + int(int32(t.u32(offset+5))), true
	}
	return 0, false
}

// popped returns how many values an instruction takes.
func (t *tracer) popped(offset int) int {
	op := t.code[offset]
	info := describeOpcode(op)
	switch info.Ffmt {
	case lib.EOP_FMT_npop, lib.EOP_FMT_npop_u16:
		return int(info.Fn_pop) + t.u16(offset+1)
	case lib.EOP_FMT_npopx:
		return int(info.Fn_pop) + int(op-lib.EOP_call0)
	}
	return int(info.Fn_pop)
}

// calleeDepth returns how many values lie above the function that an instruction calls.
func (t *tracer) calleeDepth(offset int) (depth int, calls bool) {
	switch t.code[offset] {
	case lib.EOP_call_method, lib.EOP_tail_call_method: // the receiver lies below
		return t.popped(offset) - 2, true
	case lib.EOP_call, lib.EOP_call0, lib.EOP_call1, lib.EOP_call2, lib.EOP_call3, lib.EOP_tail_call, lib.EOP_call_constructor, lib.EOP_apply:
		return t.popped(offset) - 1, true
	}
	return 0, false
}

// step returns the stack after an instruction, and notes where it may jump.
func (t *tracer) step(offset int, before *operand) *operand {
	op := t.code[offset]
	after := before.pop(t.popped(offset))
	made := &expression{offset: offset, object: before.peek(0)}
	if depth, calls := t.calleeDepth(offset); calls {
		made.object = before.peek(depth)
	}
	switch op {
	case lib.EOP_dup:
		after = before.push(before.peek(0))
	case lib.EOP_swap:
		after = after.push(before.peek(0)).push(before.peek(1))
	case lib.EOP_perm3:
		after = after.push(before.peek(1)).push(before.peek(2)).push(before.peek(0))
	case lib.EOP_to_object, lib.EOP_to_propkey:
		after = before
	case lib.EOP_get_field2:
		after = before.push(made)
	case lib.EOP_get_array_el, lib.EOP_get_private_field:
		after = after.push(&expression{offset: offset, object: before.peek(1), key: before.peek(0)})
	case lib.EOP_get_array_el2:
		after = before.pop(1).push(&expression{offset: offset, object: before.peek(1), key: before.peek(0)})
	case lib.EOP_nip_catch: // it drops all down to the catch's own value
		after = before.pop(1)
		for after != nil && (after.value == nil || !isCatch(t.code[after.value.offset])) {
			after = after.below
		}
		after = after.pop(1).push(nil)
	default:
		for i := describeOpcode(op).Fn_push; i > 1; i-- {
			after = after.push(nil)
		}
		if describeOpcode(op).Fn_push > 0 {
			after = after.push(made)
		}
	}
	if target, jumps := t.targetOf(offset); jumps {
		t.reach(target, stackAtTarget(op, after))
	}
	return after
}

func isCatch(op byte) bool {
	return op == lib.EOP_catch || op == lib.EOP_for_of_start || op == lib.EOP_for_await_of_start
}

func stackAtTarget(op byte, after *operand) *operand {
	switch op {
	case lib.EOP_gosub, lib.EOP_with_get_var, lib.EOP_with_delete_var:
		return after.push(nil)
	case lib.EOP_with_make_ref, lib.EOP_with_get_ref:
		return after.push(nil).push(nil)
	case lib.EOP_with_put_var:
		return after.pop(1)
	}
	return after
}

// intermediate is what V8 calls a value that has no short expression.
const intermediate = "(intermediate value)"

// spell writes an expression as V8 would.
func (t *tracer) spell(e *expression) string { return t.spellWithin(e, 12) }

func (t *tracer) spellWithin(e *expression, depth int) string {
	if e == nil || e.merged || depth == 0 {
		return intermediate
	}
	if name := t.variableAt(e.offset); name != 0 {
		return t.v.atomText(name)
	}
	if _, calls := t.calleeDepth(e.offset); calls && t.code[e.offset] != lib.EOP_call_constructor {
		return t.spellWithin(e.object, depth-1) + "(...)"
	}
	switch op := t.code[e.offset]; {
	case op == lib.EOP_get_field || op == lib.EOP_get_field2:
		return t.spellWithin(e.object, depth-1) + "." + t.v.atomText(t.u32(e.offset+1))
	case op == lib.EOP_get_length:
		return t.spellWithin(e.object, depth-1) + ".length"
	case op == lib.EOP_get_array_el || op == lib.EOP_get_array_el2 || op == lib.EOP_get_private_field:
		return t.spellWithin(e.object, depth-1) + "[" + t.spellWithin(e.key, depth/4) + "]"
	case op == lib.EOP_push_atom_value:
		return `"` + t.v.atomText(t.u32(e.offset+1)) + `"`
	case op >= lib.EOP_push_minus1 && op <= lib.EOP_push_7:
		return strconv.Itoa(int(op) - lib.EOP_push_0)
	case op == lib.EOP_push_i8:
		return strconv.Itoa(int(int8(t.code[e.offset+1])))
	case op == lib.EOP_push_i16:
		return strconv.Itoa(int(int16(t.u16(e.offset + 1))))
	case op == lib.EOP_push_this:
		return "this"
	case op == lib.EOP_undefined:
		return "undefined"
	case op == lib.EOP_null:
		return "null"
	}
	return intermediate
}

// variableAt returns the name of the variable that an instruction leaves on the stack, or zero.
func (t *tracer) variableAt(offset int) lib.TJSAtom {
	op := t.code[offset]
	arguments := int(t.function.Farg_count)
	local := func(i int) lib.TJSAtom {
		if t.function.Fvardefs == 0 {
			return 0
		}
		return at[lib.TJSBytecodeVarDef](t.function.Fvardefs + uintptr(i)*unsafe.Sizeof(lib.TJSBytecodeVarDef{})).Fvar_name
	}
	outer := func(i int) lib.TJSAtom {
		return at[lib.TJSClosureVar](t.function.Fclosure_var + uintptr(i)*unsafe.Sizeof(lib.TJSClosureVar{})).Fvar_name
	}
	// The short forms come in fours: get, put and set of the first four variables.
	switch describeOpcode(op).Ffmt {
	case lib.EOP_FMT_loc:
		return local(arguments + t.u16(offset+1))
	case lib.EOP_FMT_loc8:
		return local(arguments + int(t.code[offset+1]))
	case lib.EOP_FMT_none_loc:
		return local(arguments + int(op-lib.EOP_get_loc0)%4)
	case lib.EOP_FMT_arg:
		return local(t.u16(offset + 1))
	case lib.EOP_FMT_none_arg:
		return local(int(op-lib.EOP_get_arg0) % 4)
	case lib.EOP_FMT_var_ref:
		return outer(t.u16(offset + 1))
	case lib.EOP_FMT_none_var_ref:
		return outer(int(op-lib.EOP_get_var_ref0) % 4)
	}
	return 0
}
