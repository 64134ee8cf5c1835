package quickjs

import (
	_ "unsafe" // for linkname
)

// What libquickjs has but does not export. A release of it that renames one of these fails to link.

// libquickjs keeps all its C strings in one table, and finds each at an offset from stringTableAddress.

//go:linkname stringTable modernc.org/libquickjs.__ccgo_ts1
var stringTable string

//go:linkname stringTableAddress modernc.org/libquickjs.__ccgo_ts
var stringTableAddress uintptr

// slotSizes are the sizes, with their headers, of the small objects that QuickJS allocates itself.
//
//go:linkname slotSizes modernc.org/libquickjs._js_malloc_block_sizes
var slotSizes [31]uint16
