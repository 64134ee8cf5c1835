package npm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
)

// nodeModules are Node's own modules that have no "node:" before their names, with spaces around each.
const nodeModules = " assert async_hooks buffer child_process cluster console constants crypto dgram diagnostics_channel dns domain" +
	" events fs http http2 https inspector module net os path perf_hooks process punycode querystring readline repl stream" +
	" string_decoder sys timers tls trace_events tty url util v8 vm wasi worker_threads zlib "

func isNodeModule(specifier string) bool {
	name, _, _ := strings.Cut(specifier, "/")
	return strings.HasPrefix(specifier, "node:") || strings.Contains(nodeModules, " "+name+" ")
}

// isAvailable reports whether a guest has one of Node's modules: see guest/js/core/builtins.js.
func isAvailable(specifier string) bool {
	return slices.Contains([]string{"buffer", "crypto", "path", "path/posix", "url"}, strings.TrimPrefix(specifier, "node:"))
}

// resolver finds the package itself as the entry point. It leaves Node's modules for the guest to load, unless the
// package says what to use in their place, or one of that name is installed.
func resolver(folder, name string, kind api.ResolveKind) api.Plugin {
	type nested struct{} // marks the plugin's own questions, which esbuild is to answer

	setup := func(build api.PluginBuild) {
		build.OnResolve(api.OnResolveOptions{Filter: `^[^.]`}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
			switch {
			case args.PluginData == nested{}:
			case args.Kind == api.ResolveEntryPoint:
				found := build.Resolve(name, api.ResolveOptions{ResolveDir: folder, Kind: kind, PluginData: nested{}})
				if len(found.Errors) > 0 {
					return api.OnResolveResult{}, fmt.Errorf("it was not found in node_modules from %s. Install it with npm: nothing is downloaded here", folder)
				}
				return api.OnResolveResult{Path: found.Path}, nil
			case isNodeModule(args.Path):
				found := build.Resolve(args.Path, api.ResolveOptions{Importer: args.Importer, ResolveDir: args.ResolveDir, Kind: args.Kind, PluginData: nested{}})
				return api.OnResolveResult{External: len(found.Errors) > 0}, nil
			}
			return api.OnResolveResult{}, nil
		})
	}
	return api.Plugin{Name: "codemode", Setup: setup}
}
