package quickjs

import (
	"fmt"
	"strings"
	"unsafe"
)

// rewordedTable is not in Go's heap, so it has the same address in each process.
var rewordedTable [32 << 10]byte

// rewordMessages points QuickJS at a copy of its strings in which a missing name is reported as V8 reports it, so
// that a guest that catches the error reads the same message on both engines. A new wording cannot be the longer one.
func rewordMessages() {
	table := rewordedTable[:len(stringTable)]
	copy(table, strings.Replace(stringTable, "\x00'%s' is not defined\x00", "\x00%s is not defined\x00\x00\x00", 1))
	stringTableAddress = uintptr(unsafe.Pointer(&table[0]))
}

func isLibcOutOfMemory(cause any) bool { return strings.Contains(fmt.Sprint(cause), "OOM") }
