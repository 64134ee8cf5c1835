package quickjs

import (
	"bytes"
	"fmt"
	"strings"
	_ "unsafe" // for linkname
)

// libquickjs keeps all its C strings in one table, and finds each at an offset from stringTableAddress.

//go:linkname stringTable modernc.org/libquickjs.__ccgo_ts1
var stringTable string

//go:linkname stringTableAddress modernc.org/libquickjs.__ccgo_ts
var stringTableAddress uintptr

// rewordMessages points QuickJS at a copy of its strings in which a missing name is reported as V8 reports it, so
// that a guest that catches the error reads the same message on both engines. A new wording cannot be the longer one.
func rewordMessages() {
	reworded := bytes.Replace([]byte(stringTable), []byte("\x00'%s' is not defined\x00"), []byte("\x00%s is not defined\x00\x00\x00"), 1)
	stringTableAddress = outsideGo(reworded)
}

func isLibcOutOfMemory(cause any) bool { return strings.Contains(fmt.Sprint(cause), "OOM") }
