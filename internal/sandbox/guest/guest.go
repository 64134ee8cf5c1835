// Package guest holds the JavaScript that runs inside every isolate, the same on both engines.
//
// The files under js are CommonJS modules, one folder deep. Those that core/bootstrap.js requires as it loads are
// part of the image or snapshot that isolates start from. The rest load when a program first touches them.
package guest

import (
	"embed"

	"github.com/codemode/codemode/internal/sandbox/engine"
)

//go:embed js/*/*.js
var files embed.FS

const entry = `(function (native) {
	const module = { exports: {} };
	native.load("core/bootstrap.js")(undefined, module);
	return module.exports(native);
})`

// Library is the [engine.Library] of the guest's scripts.
func Library(name string) (source string, ok bool) {
	if name == engine.Entry {
		return entry, true
	}
	text, err := files.ReadFile("js/" + name)
	return `(function (require, module) { "use strict"; ` + string(text) + "\n})", err == nil
}
