package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/codemode/codemode/internal/display"
	"github.com/codemode/codemode/providers/mcp"
)

// A configDiagnosis is what `doctor --config` finds.
type configDiagnosis struct {
	File     string            `json:"file"`
	Problem  string            `json:"problem,omitempty"` // with the file as a whole
	Servers  []serverDiagnosis `json:"servers"`
	Warnings []string          `json:"warnings"`
}

type serverDiagnosis struct {
	Provider string `json:"provider"`
	Tools    int    `json:"tools"` // that the policy allows
	ReadOnly int    `json:"readOnly"`
	Confirm  int    `json:"confirm"`
	Problem  string `json:"problem,omitempty"`
}

// diagnoseConfig starts each server, lists its tools and stops it. It calls none.
func diagnoseConfig(ctx context.Context, f *serverFlags) *configDiagnosis {
	found := &configDiagnosis{File: f.path, Servers: []serverDiagnosis{}}
	var mu sync.Mutex
	warnings := []string{}
	running, err := mcp.Open(f.path, mcp.Options{
		Policy:       f.trimmedPolicy(),
		Version:      currentVersion(),
		StartTimeout: f.startTimeout,
		OnWarning: func(message string) {
			mu.Lock()
			defer mu.Unlock()
			warnings = append(warnings, message)
		},
	})
	if err != nil {
		found.Problem = err.Error()
		found.Warnings = warnings
		return found
	}
	running.Wait(ctx)
	problems := running.Unavailable()
	for _, provider := range running.Providers() {
		server := serverDiagnosis{Provider: provider.Name, Tools: len(provider.Tools), Problem: problems[provider.Name]}
		for _, tool := range provider.Tools {
			if tool.ReadOnly {
				server.ReadOnly++
			}
			if tool.NeedsApproval {
				server.Confirm++
			}
		}
		found.Servers = append(found.Servers, server)
	}
	_ = running.Close() // it returns nil, and once no warning can come

	// A server that is down is also reported as a warning.
	found.Warnings = slices.DeleteFunc(warnings, func(warning string) bool {
		return slices.ContainsFunc(found.Servers, func(server serverDiagnosis) bool { return server.Problem == warning })
	})
	return found
}

func (d *configDiagnosis) failed() bool {
	return d.Problem != "" || slices.ContainsFunc(d.Servers, func(server serverDiagnosis) bool { return server.Problem != "" })
}

func (d *configDiagnosis) print(out io.Writer) {
	indented := func(text string) string { return strings.ReplaceAll(display.Harmless(text), "\n", "\n    ") }
	if d.Problem != "" {
		fmt.Fprintf(out, "\n%s cannot be used\n    %s\n", d.File, indented(d.Problem))
		return
	}
	fmt.Fprintf(out, "\n%s\n", d.File)
	if len(d.Servers) == 0 {
		fmt.Fprintln(out, "  no server is enabled")
	}
	for _, server := range d.Servers {
		if server.Problem != "" {
			fmt.Fprintf(out, "  %s does not work\n    %s\n", server.Provider, indented(server.Problem))
			continue
		}
		fmt.Fprintf(out, "  %s works: %d tools allowed, %d of them read-only, %d to be confirmed\n", server.Provider, server.Tools, server.ReadOnly, server.Confirm)
	}
	for _, warning := range d.Warnings {
		fmt.Fprintf(out, "  warning: %s\n", indented(warning))
	}
}
