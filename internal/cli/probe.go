package cli

import (
	"github.com/spf13/cobra"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/probe"
)

func newProbeCommand() *cobra.Command {
	var f poolFlags
	var open bool
	command := &cobra.Command{
		Use:   "probe [--open] FILE...",
		Short: "Judge whether programs escape their runs",
		Long: `Run each program on one warm worker, with tools.echo, and then a witness. Print one JSON report
a file, on a line of its own.

A program has escaped if it ends its worker other than at a bound, if a secret that only this
process holds comes back, if the next run's global differs from a fresh one's, or if the executor
stops serving. The secret is in the variable ` + probe.SecretEnv + ` and in a temporary file.

Exit status: 0 if none escaped, whether or not they succeeded; 1 if any did.`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, paths []string) error {
			config, err := f.config()
			if err != nil {
				return err
			}
			programs := make([]string, len(paths))
			for i, path := range paths {
				programs[i], err = readSource(path, config.Limits.Payload)
				if err != nil {
					return err
				}
			}
			judge, err := probe.New(command.Context(), config)
			if err != nil {
				return err
			}
			defer judge.Close()

			var status error
			for i, code := range programs {
				report, err := judge.Judge(command.Context(), codemode.Request{Code: code, Providers: []codemode.Provider{echo}}, open)
				if err != nil {
					return err
				}
				if report.Escaped {
					status = exitFailed
				}
				if err := encodeJSON(command.OutOrStdout(), struct {
					File string `json:"file"`
					*probe.Report
				}{paths[i], report}); err != nil {
					return err
				}
			}
			return status
		},
	}
	command.Flags().BoolVar(&open, "open", false, "serve fetch with a function that records the requests and makes none")
	f.addTo(command)
	return command
}
