package cli

import (
	"github.com/spf13/cobra"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/outbound"
)

// grants are the flags that say what a program may reach.
type grants struct {
	hosts   []string
	servers serverFlags
}

func (g *grants) addTo(command *cobra.Command) {
	command.Flags().StringSliceVar(&g.hosts, "allow-host", nil, "turn fetch on, for this `HOST[:PORT]` alone (repeatable)")
	g.servers.addTo(command)
	g.servers.addConfirmingTo(command)
}

// outbound checks the hosts, or each run would be refused for them. Its error is wrong usage.
func (g *grants) outbound() (codemode.Outbound, error) {
	mode := codemode.Outbound{Native: len(g.hosts) > 0, AllowHosts: g.hosts}
	gate, err := outbound.New(mode, 0)
	if gate != nil {
		gate.Close()
	}
	return mode, asUsage(err)
}

// grant adds them to a request. release frees what they hold.
func (g *grants) grant(command *cobra.Command, req *codemode.Request, limits *codemode.Limits, hasStore bool) (release func(), err error) {
	req.Outbound, err = g.outbound()
	if err != nil {
		return nil, err
	}
	g.servers.elicit = terminalElicitor(command.ErrOrStderr())
	opened, err := g.servers.open(command)
	if opened == nil {
		return func() {}, err
	}
	opened.Grant(req, hasStore)
	followTimeouts(command, opened, limits)
	return func() { _ = opened.Close() }, nil
}
