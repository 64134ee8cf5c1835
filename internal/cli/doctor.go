package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/pool"
)

func init() { commands = append(commands, newDoctorCommand) }

type diagnosis struct {
	pool.Description
	Problem string `json:"problem,omitempty"`
}

func newDoctorCommand() *cobra.Command {
	var f poolFlags
	var asJSON bool
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Show the engines, their versions and the confinement in force",
		Long: `Start a worker of each engine, run a program on it, and show its version and which layers of
confinement hold it.

Exit status: 0 if the chosen engine works, 3 if it does not.`,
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
				if engine == config.Engine && found[len(found)-1].Problem != "" {
					status = exitFault
				}
			}
			if !asJSON {
				printDiagnoses(command.OutOrStdout(), found)
			} else if err := json.NewEncoder(command.OutOrStdout()).Encode(map[string]any{"version": currentVersion(), "engines": found}); err != nil {
				return errOutput(err)
			}
			return status
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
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
	if found.Engine = engine; err != nil {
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
