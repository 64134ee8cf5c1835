// Package mcp makes providers of MCP servers, and of the APIs in the same file, as the command's --config does.
//
//	servers, err := mcp.Open("mcp.json", mcp.Options{})
//	if err != nil {
//		return err
//	}
//	defer servers.Close()
//	servers.Settle(ctx)
//	result, err := executor.Execute(ctx, codemode.Request{Code: code, Providers: servers.Providers()})
//
// A [Servers] is also a source of changing providers for package toolkit.
package mcp

import (
	"context"
	"net/http"
	"time"

	"github.com/codemode/codemode/internal/dispatch"
	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
)

// A Server is one entry of a configuration file. One that is made in Go needs a Name, and either a Command (with Args,
// Env and Dir) or a URL (with Headers and OAuth). Provider, its name in programs, defaults to Name's identifier form.
type Server = mcpconfig.Server

// OAuth is a [Server]'s "oauth" object.
type OAuth = mcpconfig.OAuth

// A Policy has a configuration file's "allow", "deny", "readOnly" and "confirm".
type Policy = mcpconfig.Policy

// An Elicitation is a server's question to a person: a Message, with either the Schema of a form or a URL to open.
type Elicitation = dispatch.Elicitation

// An Answer is the Action that a person took ("accept", "decline" or "cancel"), and the form's Content.
type Answer = dispatch.Answer

// Options hold for all the servers. A zero field means its default. The functions may be called from many goroutines
// at once.
type Options struct {
	// Policy holds in addition to each server's own.
	Policy Policy

	// Version is what servers are told that ours is.
	Version string

	// StartTimeout is how long a server has to start and list its tools.
	StartTimeout time.Duration

	// Payload is the executor's limit on a reply. A server's message may be three times as long.
	Payload int64

	// ConfigFile is the file that the servers came from, for the command that signs in to one. [Open] sets it.
	ConfigFile string

	// Watch has [Open] follow the edits of the file that restrict or remove a server. Any other is only a warning.
	Watch bool

	// TrustEdits has Watch follow every edit, as [Servers.Update] would. Set it only if no tool can write to the file, or to
	// one that it names.
	TrustEdits bool

	// OAuthFile is where `codemode login` has kept its tokens. The default is the one that the command uses.
	OAuthFile string

	// Credentials, if not nil, returns the headers, such as Authorization, with which an identity reaches a remote
	// server. It is called for each HTTP request, so it should cache. An error fails the call.
	//
	// Each identity (see [codemode.Identity]) then has its own session with each remote server, and its own list of
	// tools: see [Servers.For]. The headers are added to the Server's. Tokens from `codemode login` are not used.
	// Local servers stay shared. An API gets the headers with each call, and has one list of tools for all.
	Credentials func(ctx context.Context, identity, server string) (http.Header, error)

	// Elicit, if not nil, puts a server's question to a person. Its context is that of the tool call which led to it,
	// and the run's clock does not stop. Without it, servers are told not to ask.
	Elicit func(ctx context.Context, question Elicitation) (Answer, error)

	// OnWarning is told when a server goes down, of tools that are left out, and of patterns that match no tool.
	OnWarning func(message string)

	// OnOutput gets each line that a server prints outside the protocol.
	OnOutput func(server, line string)
}

// DefaultStartTimeout leaves a call to a hung server time to fail, and say why, within the default timeout of a run.
const DefaultStartTimeout = 30 * time.Second
