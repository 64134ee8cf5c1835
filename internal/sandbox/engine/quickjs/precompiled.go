package quickjs

import (
	_ "embed"
	"encoding/binary"
	"fmt"
	"hash/crc32"

	lib "modernc.org/libquickjs"

	"github.com/codemode/codemode/internal/sandbox/engine"
)

//go:generate go test -run TestPrecompiledIsCurrent -update

// precompiled has the bytecode of the scripts that the base is made from, which would take most of a cold start to
// compile. It is a row of keys and bytecodes, each behind its length. A script that has changed since is not found, and
// is compiled as any other.
//
//go:embed precompiled.bin
var precompiled []byte

// precompiledKey tells one text of a script from another, and one QuickJS from another.
func precompiledKey(name, source string) string {
	sum := crc32.ChecksumIEEE(engine.StringOf(source).Data)
	return fmt.Sprintf("%s %d %08x %s %d %d", name, len(source), sum, lib.MCONFIG_VERSION, lib.EJS_ATOM_END, lib.EOP_COUNT)
}

// findPrecompiled returns a script's bytecode, or nil.
func findPrecompiled(name, source string) []byte {
	wanted := precompiledKey(name, source)
	for rest := precompiled; len(rest) > 0; {
		var key, bytecode []byte
		key, rest = cutField(rest)
		bytecode, rest = cutField(rest)
		if string(key) == wanted {
			return bytecode
		}
	}
	return nil
}

func cutField(data []byte) (field, rest []byte) {
	end := 4 + binary.LittleEndian.Uint32(data)
	return data[4:end], data[end:]
}
