package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/pool"
)

type diagnosis struct {
	pool.Description
	Problem string `json:"problem,omitempty"`
}

func newDoctorCommand() *cobra.Command {
	var f poolFlags
	var servers serverFlags
	var asJSON bool
	command := &cobra.Command{
		Use:   "doctor [--config FILE]",
		Short: "Show the engines, their versions and the confinement in force",
		Long: `Start a worker of each engine, run a program on it, and show its version and which layers of
confinement hold it. With --config, also start each server, load each API, and say what is wrong.

Exit status: 0 all is well, 1 the file or one of its servers does not work, 3 the chosen engine does not.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			config, err := f.config()
			if err != nil {
				return err
			}
			var found []diagnosis
			var status error
			for _, engine := range []pool.Engine{pool.QuickJS, pool.V8} {
				found = append(found, diagnose(command.Context(), config, engine))
				isNeeded := engine == config.Engine || engine == pool.QuickJS && config.Engine == pool.Auto
				if isNeeded && found[len(found)-1].Problem != "" {
					status = exitFault
				}
			}
			report := map[string]any{"version": currentVersion(), "engines": found}
			if !asJSON {
				printDiagnoses(command.OutOrStdout(), found)
			}
			if command.Flags().Changed("config") {
				configured := diagnoseConfig(command.Context(), &servers)
				if command.Context().Err() != nil {
					return command.Context().Err()
				}
				report["config"] = configured
				if !asJSON {
					configured.print(command.OutOrStdout())
				}
				if status == nil && configured.failed() {
					status = exitFailed
				}
			}
			if !asJSON {
				return status
			}
			return cmp.Or(encodeJSON(command.OutOrStdout(), report), status)
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	servers.addTo(command)
	f.addTo(command)
	return command
}

func diagnose(ctx context.Context, config pool.Config, engine pool.Engine) (found diagnosis) {
	config.Engine = engine
	executor, err := pool.New(config)
	if err == nil {
		defer executor.Close()
		found.Description, err = executor.Describe(ctx)
	}
	var result codemode.Result
	if err == nil {
		result, err = executor.Execute(ctx, codemode.Request{Code: "await tools.echo(6) * 7", Providers: []codemode.Provider{echo}})
	}
	if err == nil && string(result.Value) != "42" {
		err = fmt.Errorf("a trial program gave %s (%v), not 42", result.Value, result.Error) //nolint:errorlint // it may be nil
	}
	found.Engine = engine
	if err != nil {
		found.Problem = err.Error()
	}
	return found
}

func printDiagnoses(out io.Writer, found []diagnosis) {
	fmt.Fprintf(out, "codemode %s, %s, %s/%s\n", currentVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	for _, engine := range found {
		if engine.Problem != "" {
			fmt.Fprintf(out, "\n%s does not work\n  %s\n", engine.Engine, engine.Problem)
			continue
		}
		fmt.Fprintf(out, "\n%s %s works\n", engine.Engine, engine.EngineVersion)
		for _, layer := range engine.Layers {
			state := "in force"
			if !layer.InForce {
				state = "NOT in force: " + layer.Reason
			} else if layer.Note != "" {
				state += ": " + layer.Note
			}
			fmt.Fprintf(out, "  %-17s %s\n", layer.Name, state)
		}
	}
}
