package quickjs

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"

	"github.com/codemode/codemode/internal/sandbox/engine"
)

// QuickJS's commonest messages say less than V8's, which models know. They are reworded as the error is given its
// stack, which is before the guest can catch it and while the frame that failed is still whole.

// watchErrors makes errors exotic objects, so that QuickJS calls defineOnError for each new property of one.
func (v *vm) watchErrors() {
	v.errorMethods.Fdefine_own_property = pointerTo(defineOnError)
	v.class(classError).Fexotic = uintptr(unsafe.Pointer(&v.errorMethods))
	v.errorConstructor = *v.codeOf("Error")
}

func defineOnError(tls *libc.TLS, context uintptr, object lib.TJSValue, key lib.TJSAtom, value, getter, setter lib.TJSValue, flags int32) int32 {
	if key == lib.EJS_ATOM_stack {
		current.stopIfInterrupted()
		current.reword(object)
	}
	return lib.XJS_DefineProperty(tls, context, object, key, value, getter, setter, flags|lib.MJS_PROP_NO_EXOTIC)
}

// reword leaves alone the errors that a guest makes.
func (v *vm) reword(thrown lib.TJSValue) {
	const longestOwn = 256 // QuickJS cuts its messages to this
	runtime := at[lib.TJSRuntime](v.runtime)
	slot := ownString(addressOf(thrown), lib.EJS_ATOM_message)
	if slot == nil || runtime.Fcurrent_stack_frame == 0 || stringOf(*slot).length() > longestOwn {
		return
	}
	frame := at[lib.TJSStackFrame](runtime.Fcurrent_stack_frame)
	inBuiltin := hasClass(frame.Fcur_func, lib.EJS_CLASS_C_FUNCTION)
	if inBuiltin && union[builtin](frame.Fcur_func).code == v.errorConstructor {
		return
	}
	code, offset := v.instructionOf(frame, false)
	isPending := runtime.Fcurrent_exception.Ftag == lib.EJS_TAG_OBJECT && addressOf(runtime.Fcurrent_exception) == addressOf(thrown)

	message := stringOf(*slot).start(longestOwn)
	var better string
	switch {
	case inBuiltin:
		better = cmp.Or(forBuiltin(message, frame), forAny(message))
	case code != 0 && isPending:
		better = cmp.Or(v.newTracer(code).explain(message, offset, frame), forAny(message))
	}
	if better != "" {
		old := *slot
		*slot = v.toGuest(engine.StringOf(better))
		v.free(old)
	}
}

// wordings pairs QuickJS's messages with V8's. A star stands for the same text in both.
var wordings = [...][2]string{
	{"'*' is not defined", "* is not defined"},
	{"cannot read property '*' of undefined", "Cannot read properties of undefined (reading '*')"},
	{"cannot read property '*' of null", "Cannot read properties of null (reading '*')"},
	{"cannot read property of *", "Cannot read properties of *"},
	{"cannot set property '*' of undefined", "Cannot set properties of undefined (setting '*')"},
	{"cannot set property '*' of null", "Cannot set properties of null (setting '*')"},
	{"this is not initialized", "Must call super constructor in derived class before accessing 'this' or returning from derived constructor"},
	{"lexical variable is not initialized", "Cannot access a variable before initialization"},
	{"* is not initialized", "Cannot access '*' before initialization"},
	{"'*' is read-only", "Cannot assign to read only property '*' of object"},
	{"cannot convert to object", "Cannot convert undefined or null to object"},
	{"cannot convert symbol to string", "Cannot convert a Symbol value to a string"},
	{"cannot convert symbol to number", "Cannot convert a Symbol value to a number"},
	{"cannot convert bigint to number", "Cannot convert a BigInt value to a number"},
	{"bigint argument with unary +", "Cannot convert a BigInt value to a number"},
	{"toPrimitive", "Cannot convert object to primitive value"},
	{"invalid 'instanceof' right operand", "Right-hand side of 'instanceof' is not callable"},
	{"invalid 'in' operand", "Cannot use 'in' operator to search in a value that is not an object"},
	{"circular reference", "Converting circular structure to JSON"},
	{"empty array", "Reduce of empty array with no initial value"},
	{"invalid array length", "Invalid array length"},
	{"string too long", "Invalid string length"},
	{"Date value is NaN", "Invalid time value"},
	{"stack overflow", "Maximum call stack size exceeded"},
}

// forAny returns V8's wording of a message, or "".
func forAny(message string) string {
	for _, pair := range wordings {
		before, after, varies := strings.Cut(pair[0], "*")
		rest, starts := strings.CutPrefix(message, before)
		text, ends := strings.CutSuffix(rest, after)
		if starts && ends && (varies || text == "") {
			return strings.Replace(pair[1], "*", text, 1)
		}
	}
	return ""
}

func isNotIterable(message string) bool {
	return message == "value is not iterable" || strings.HasPrefix(message, "cannot read property 'Symbol.iterator' of ") ||
		strings.HasPrefix(message, "cannot read property 'Symbol.asyncIterator' of ")
}

// takeCallbacks are the builtins whose first argument must be a function.
var takeCallbacks = [...]string{"map", "filter", "forEach", "some", "every", "find", "findIndex", "findLast", "findLastIndex", "flatMap", "reduce", "reduceRight"}

// forBuiltin names the argument that a builtin refused.
func forBuiltin(message string, frame *lib.TJSStackFrame) string {
	first := undefined
	if frame.Farg_count > 0 {
		first = argument(frame.Farg_buf, 0)
	}
	kind, shown := describe(first)
	both := strings.TrimSpace(kind + " " + shown)
	switch name := functionName(frame.Fcur_func); {
	case isNotIterable(message):
		return both + " is not iterable (cannot read property Symbol(Symbol.iterator))"
	case name == "parse" && forAny(message) == "":
		return forJSON(message, first)
	case message != "not a function" || kind == "function":
		return ""
	case name == "sort" || name == "toSorted":
		return "The comparison function must be either a function or undefined: " + cmp.Or(shown, kind)
	case slices.Contains(takeCallbacks[:], name):
		return both + " is not a function"
	}
	return ""
}

// forJSON says that the fault is in what JSON.parse was given. QuickJS words it as one in the program's own text.
func forJSON(message string, input lib.TJSValue) string {
	const shown = 30
	switch {
	case input.Ftag == lib.EJS_TAG_UNDEFINED:
		return `"undefined" is not valid JSON`
	case message == "unexpected token: 'object'" && input.Ftag == lib.EJS_TAG_OBJECT:
		return `"[object Object]" is not valid JSON`
	case strings.Contains(message, "end of JSON"):
		return "Unexpected end of JSON input"
	case input.Ftag != lib.EJS_TAG_STRING:
		return "The text is not valid JSON: " + message
	case stringOf(input).length() > shown:
		return `"` + stringOf(input).start(shown) + `"... is not valid JSON: ` + message
	}
	return `"` + stringOf(input).start(shown) + `" is not valid JSON`
}

// describe returns a value's type, and the value itself if V8's messages show it.
func describe(value lib.TJSValue) (kind, shown string) {
	switch value.Ftag {
	case lib.EJS_TAG_UNDEFINED:
		return "undefined", ""
	case lib.EJS_TAG_NULL:
		return "object", "null"
	case lib.EJS_TAG_BOOL:
		return "boolean", fmt.Sprint(intOf(value) != 0)
	case lib.EJS_TAG_INT, lib.EJS_TAG_FLOAT64:
		return "number", fmt.Sprint(toNumber(value))
	case lib.EJS_TAG_STRING:
		return "string", `"` + stringOf(value).start(100) + `"`
	case lib.EJS_TAG_OBJECT:
		if lib.XJS_IsFunction(current.tls, current.context, value) != 0 {
			return "function", ""
		}
		return "object", ""
	}
	return "the argument", ""
}

// explain names the expression that made the instruction at an offset fail, or returns "".
func (t *tracer) explain(message string, offset int, frame *lib.TJSStackFrame) string {
	isCall := message == "not a function" || strings.HasSuffix(message, "not a constructor")
	holder, isElement := strings.CutPrefix(message, "cannot read property of ")
	isMixed := message == "cannot convert bigint to number"
	switch {
	case message == "class constructors must be invoked with 'new'":
		return fmt.Sprintf("Class constructor %s cannot be invoked without 'new'", functionName(frame.Fcur_func))
	case !isCall && !isElement && !isMixed && !isNotIterable(message) && message != "cannot convert to object" && !strings.HasSuffix(message, " is read-only"):
		return "" // without the walk
	}

	offset = t.startOf(offset)
	op := t.code[offset]
	operand := func(depth int) string { return t.spell(t.stackBefore(offset).peek(depth)) }
	depth, calls := t.calleeDepth(offset)
	switch {
	case isCall && (op == lib.EOP_call_constructor || op == lib.EOP_apply && t.u16(offset+1) == 1):
		return operand(depth) + " is not a constructor"
	case isCall && calls:
		return operand(depth) + " is not a function"
	case isNotIterable(message) && (op == lib.EOP_for_of_start || op == lib.EOP_append):
		return operand(0) + " is not iterable"
	case isNotIterable(message) && op == lib.EOP_for_await_of_start:
		return operand(0) + " is not async iterable"
	case isMixed:
		return "Cannot mix BigInt and other types, use explicit conversions"
	case isElement && (op == lib.EOP_get_array_el || op == lib.EOP_get_array_el2):
		// Any key but a number has been freed by now.
		stack := t.stackBefore(offset)
		if key := t.top(frame, stack); key.Ftag == lib.EJS_TAG_INT {
			return fmt.Sprintf("Cannot read properties of %s (reading '%d')", holder, intOf(key))
		}
		return fmt.Sprintf("Cannot read properties of %s (reading %s[%s])", holder, t.spell(stack.peek(1)), t.spell(stack.peek(0)))
	case op == lib.EOP_throw_error || op == lib.EOP_put_var:
		return "Assignment to constant variable."
	case op == lib.EOP_to_object:
		return t.explainPattern(offset, frame)
	}
	return ""
}

// explainPattern is for an object pattern that was given null or undefined.
func (t *tracer) explainPattern(offset int, frame *lib.TJSStackFrame) string {
	stack := t.stackBefore(offset)
	value := "undefined"
	if t.top(frame, stack).Ftag == lib.EJS_TAG_NULL {
		value = "null"
	}
	source := t.spell(stack.peek(0))
	if source == intermediate {
		source = value
	}
	// The first property is read within a few instructions, after any that prepare its target.
	for range 8 {
		offset = t.next(offset)
		if offset == len(t.code) || t.code[offset] == lib.EOP_get_array_el2 || t.code[offset] == lib.EOP_drop {
			break
		}
		if t.code[offset] == lib.EOP_get_field2 || t.code[offset] == lib.EOP_get_field {
			return fmt.Sprintf("Cannot destructure property '%s' of '%s' as it is %s.", t.v.atomText(t.u32(offset+1)), source, value)
		}
	}
	return fmt.Sprintf("Cannot destructure '%s' as it is %s.", source, value)
}

// top returns the real value at the top of a traced stack, or undefined. It must not be followed if it is a pointer.
func (t *tracer) top(frame *lib.TJSStackFrame, stack *operand) lib.TJSValue {
	depth := stack.depth()
	if depth == 0 || depth > int(t.function.Fstack_size) {
		return undefined
	}
	return argument(frame.Fvar_buf, int(t.function.Fvar_count)+depth-1) // the stack follows the variables
}
