package daemon

import (
	"context"
	"net"
	"slices"
	"strings"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/daemonproto"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/fault"
)

func (d *Daemon) allowsNative() bool {
	return d.config.AllowPublicHosts || len(d.config.AllowHosts) > 0
}

func (d *Daemon) outbound(asked daemonproto.Outbound) (mode codemode.Outbound, err error) {
	if asked.Mode != daemonproto.OutboundNative && len(asked.AllowHosts) > 0 {
		return mode, fault.Invalid("allowed hosts apply only to native outbound, which is not turned on")
	}
	switch asked.Mode {
	case "", daemonproto.OutboundDisabled:
		return mode, nil
	case daemonproto.OutboundCaller:
		mode.Fetch = func(context.Context, codemode.FetchRequest) (codemode.FetchResponse, error) {
			return codemode.FetchResponse{}, dispatch.NotSent("the caller is gone") // each run's host has one that takes its place
		}
		return mode, nil
	case daemonproto.OutboundNative:
	default:
		return mode, fault.Invalid("there is no outbound mode %.40q: use disabled, caller or native", asked.Mode)
	}
	if !d.allowsNative() {
		return mode, fault.Invalid("native outbound is off on this daemon: its operator can allow it with --allow-host or --allow-public-hosts")
	}
	if i := slices.IndexFunc(asked.AllowHosts, func(entry string) bool { return !d.mayList(entry) }); i >= 0 {
		return mode, fault.Invalid("the host %.100q is not among those that this daemon allows", asked.AllowHosts[i])
	}
	mode = codemode.Outbound{Native: true, AllowHosts: asked.AllowHosts}
	if len(mode.AllowHosts) == 0 && !d.config.AllowPublicHosts {
		mode.AllowHosts = d.config.AllowHosts
	}
	return mode, nil
}

// mayList reports whether a caller may put an entry on its list of hosts. A list does not only narrow: to name a
// private address, localhost or the port of another protocol is to open it. So an entry that is not the operator's
// own must be one that plainly opens nothing.
func (d *Daemon) mayList(entry string) bool {
	listed := func(text string) bool {
		return slices.ContainsFunc(d.config.AllowHosts, func(allowed string) bool { return strings.EqualFold(allowed, text) })
	}
	host, port, err := net.SplitHostPort(entry)
	if err != nil {
		host = entry
	}
	isWeb := err != nil || port == "80" || port == "443"
	return listed(entry) || isWeb && (listed(host) || d.config.AllowPublicHosts && isPublicName(strings.ToLower(host)))
}

// isPublicName reports whether a host is a name in ASCII that is neither an address, in any spelling, nor localhost.
func isPublicName(host string) bool {
	last := host[strings.LastIndexByte(host, '.')+1:]
	return strings.Trim(host, "abcdefghijklmnopqrstuvwxyz0123456789.-") == "" && last != "" && last[0] >= 'a' && last != "localhost"
}
