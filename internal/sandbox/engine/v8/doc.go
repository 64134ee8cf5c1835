// Package v8 is the production engine: the V8 inside libnode, with a fresh isolate made from a startup snapshot.
//
// It is built only with the tag v8, and needs cgo flags that name a libnode. `make v8` provides both, and
// stores the snapshot in the worker. A worker without one that fits its libnode makes its own at each start.
package v8
