// Package dispatch is the one path of every tool call, and what else all executors do with a request: check it, and
// settle its limits.
//
// A call passes these steps, in the pool and again in the Go client, whose tools the pool cannot see:
//
//	tracing → resolve the name → the request's stages → check the arguments → approval → ordering → journal → the tool
//
// Policy is a stage of the request's, or a provider's Find. Go functions, a daemon's callers, MCP servers and OpenAPI
// operations are all just tools at the end.
package dispatch
