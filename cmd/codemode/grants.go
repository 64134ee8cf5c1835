package main

import (
	"github.com/spf13/cobra"

	"github.com/codemode/codemode"
)

// grants are the flags that say what a program may reach.
type grants struct {
	hosts []string
}

func (g *grants) addTo(command *cobra.Command) {
	command.Flags().StringSliceVar(&g.hosts, "allow-host", nil, "turn fetch on, for this `HOST[:PORT]` alone (repeatable)")
}

// grant adds them to a request. release frees what they hold.
func (g *grants) grant(_ *cobra.Command, req *codemode.Request) (release func(), err error) {
	if len(g.hosts) > 0 {
		req.Outbound = codemode.Outbound{Native: true, AllowHosts: g.hosts}
	}
	return func() {}, nil
}
